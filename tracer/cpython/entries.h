/* Tells a Python callback of each code object as it is first entered, before its first instruction
 * runs. That is how the line view finds code without importing it or searching the heap.
 *
 * Needs the GIL. */
#ifndef NBP_TRACER_CPYTHON_ENTRIES_H
#define NBP_TRACER_CPYTHON_ENTRIES_H

#include "tracer/cpython/compat.h"

/* A recording with probes and one without can listen at the same time. */
typedef enum {
    NBP_ENTRIES_PROBED,
    NBP_ENTRIES_SAMPLED,
    NBP_ENTRY_CHANNELS
} nbp_entry_channel;

typedef struct {
    PyObject *callback; /* takes the code and its globals, and returns whether to go on listening */
    /* A set that may grow, or NULL to hear of all code. With a set, only code whose name or file is
     * in it is reported, and from Python 3.12 on only if it was made after the opening. Other code
     * is then left untouched. */
    PyObject *names;
    bool is_open;
    bool has_missed; /* memory or stack ran out, or the channel was taken */
} nbp_entries;

/* `entries` must stay until it is closed. The probed channel needs the lines' probes to be open. */
void nbp_entries_open(nbp_entries *entries, nbp_entry_channel channel);

/* Keeps an exception that is set. Closing what is not open does nothing. */
void nbp_entries_close(nbp_entries *entries);

/* For the probes: the current frame runs `code`. Returns false with an exception that belongs to
 * the program, such as a KeyboardInterrupt. */
bool nbp_entries_notice(nbp_entry_channel channel, PyObject *code);

void nbp_entries_after_fork(void);

#endif
