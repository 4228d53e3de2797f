/* Our tools in sys.monitoring: their ids, callbacks and events. Python 3.12 and later.
 *
 * Needs the GIL. What returns false has set an exception. */
#ifndef NBP_TRACER_CPYTHON_TOOLS_H
#define NBP_TRACER_CPYTHON_TOOLS_H

#include "tracer/cpython/compat.h"

typedef enum {
    NBP_EVENT_GLOBAL,
    NBP_EVENT_LOCAL,
    NBP_EVENT_OPTIONAL, /* off until the tool's user turns it on */
    NBP_EVENT_SCOPES
} nbp_event_scope;

typedef struct {
    const char *name; /* in sys.monitoring.events; NULL ends a list */
    vectorcallfunc callback;
    nbp_event_scope scope;
} nbp_tool_event;

typedef struct {
    const char *name;
    const nbp_tool_event *events;
    bool is_open;
    int id;
    long bits[NBP_EVENT_SCOPES]; /* of its events */
} nbp_tool;

/* sys.monitoring.DISABLE, once a tool has been opened. */
extern __attribute__((visibility("hidden"))) PyObject *nbp_monitoring_disable;

/* Takes a free id, and turns the global events on. */
bool nbp_tool_open(nbp_tool *tool);

/* Turns the tool's local events on for `code`. */
bool nbp_tool_watch(const nbp_tool *tool, PyObject *code);

/* These two keep an exception that is set, and do nothing to a closed tool. */
void nbp_tool_unwatch(const nbp_tool *tool, PyObject *code);
void nbp_tool_close(nbp_tool *tool);

/* For a tool that changes its events while it is open. */
bool nbp_tool_set_events(const nbp_tool *tool, long events);
bool nbp_tool_set_local_events(const nbp_tool *tool, PyObject *code, long events);

/* Whether any tool has that event on, for all code or for one of `codes`. It never fails, and keeps
 * an exception that is set. */
bool nbp_any_tool_takes(const char *event, PyObject *const *codes, size_t count);

/* Returns -1 with an exception set. */
long nbp_tool_event_bit(const char *name);

#endif
