/* Connects the interpreter's events to the lines, the calls and the layers. monitoring.c does it
 * from Python 3.12 on, and trace_hooks.c on 3.11.
 *
 * Needs the GIL. What returns false has set an exception. The three open and close apart, and each
 * has one user at a time. Closing what is not open does nothing. */
#ifndef NBP_TRACER_CPYTHON_PROBES_H
#define NBP_TRACER_CPYTHON_PROBES_H

#include "tracer/calls/python/callees.h"

#include "tracer/cpython/entries.h"
#include "tracer/lines/line_tracer.h"

#define NBP_PROBED_PLAN (NBP_HAS_MONITORING ? NBP_PLAN_INSTRUCTIONS : NBP_PLAN_LINE_EVENTS)

/* Hears of a code object whose frame is the current one. It must ignore code that it did not ask
 * for. */
typedef struct {
    void (*enter)(PyObject *code), (*leave)(PyObject *code);
} nbp_entry_listener;

/* Probes do nothing while their tracer is NULL. So it is set last and cleared first, with no
 * chance in between for another thread to run. */
extern nbp_line_tracer *nbp_probed_lines;
extern nbp_callees *nbp_probed_calls;
extern const nbp_entry_listener *nbp_probed_layers;

bool nbp_probes_open_lines(void);
bool nbp_probes_watch(PyObject *code, const nbp_plan *plan);
void nbp_probes_unwatch(PyObject *code, const nbp_plan *plan);
void nbp_probes_close_lines(void);

/* Whether another tool may have kept a probe in one of `codes` from firing. It never fails. */
bool nbp_probes_may_have_missed(PyObject *const *codes, size_t count);

/* For entries.c. Without `of_all_code`, they report the code given to nbp_probes_report_entry.
 * To close: mute them, reset each code object that was reported or asked for, and close them. */
bool nbp_probes_open_entries(nbp_entry_channel channel, bool of_all_code);
bool nbp_probes_report_entry(nbp_entry_channel channel, PyObject *code);
void nbp_probes_mute_entries(nbp_entry_channel channel);
void nbp_probes_reset_entry(nbp_entry_channel channel, PyObject *code);
void nbp_probes_close_entries(nbp_entry_channel channel);

bool nbp_probes_open_calls(void);
void nbp_probes_reach_greenlets(void); /* makes those that are suspended now report calls too */
void nbp_probes_close_calls(void);

bool nbp_probes_open_layers(void);
bool nbp_probes_watch_entries(PyObject *code);
void nbp_probes_unwatch_entries(PyObject *code);
void nbp_probes_close_layers(void);

/* For nbp_line_tracer's `own_stack`. */
nbp_stack nbp_probes_own_stack(nbp_thread *thread);

/* An exception was raised in the current frame, or reached it from a callee. Returns its unit. */
nbp_unit *nbp_probes_raised(nbp_line_tracer *tracer, PyObject *exception_type);

#endif
