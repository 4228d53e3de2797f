/* Turns Python's calls and returns into the call tracer's: who is called, and whether it is listed.
 *
 * Needs the GIL, and never raises. Both kinds of probes end here. */
#ifndef NBP_TRACER_CALLS_PYTHON_CALLEES_H
#define NBP_TRACER_CALLS_PYTHON_CALLEES_H

#include "tracer/calls/python/lifetimes.h"
#include "tracer/calls/python/natives.h"
#include "tracer/cpython/greenlets.h"

#include "tracer/calls/origins.h"
#include "tracer/calls/shortcuts.h"
#include "tracer/lines/sources.h"

typedef struct {
    nbp_shortcuts shortcuts;
    nbp_named_natives named_natives;
    nbp_event_meter meter;
    nbp_call_tracer tracer;
    const nbp_sources *sources;
    const nbp_origins *origins;
    bool tells_lines_apart; /* a path is also known by the line that it was called on */
    long cell_thread_id;
    /* By the address of a code object, or by a native key. The low half of a value is the function,
     * and the high half is the regions of its shortcuts. */
    nbp_map functions;
    nbp_lifetimes lifetimes; /* of what those keys are the addresses of */
} nbp_callees;

/* `arena` is for functions that are found under the lock, or NULL. NULL when memory runs out. */
nbp_callees *nbp_callees_new(const nbp_sources *sources, const nbp_origins *origins,
                             nbp_arena *arena);
void nbp_callees_destroy(nbp_callees **callees);

/* Adds a Python function to the tree. Needs no GIL. */
uint32_t nbp_callees_describe(nbp_callees *callees, const void *code, nbp_function function);

/* Enters the calling thread's running frames, from the one of `outermost` or the cell's top level.
 * With neither on the stack, it enters none. */
void nbp_callees_enter_running(nbp_callees *callees, const void *outermost);

/* Ends every call that is under way, and completes the counts. */
void nbp_callees_stop(nbp_callees *callees, int64_t now_ticks);

/* On the sampler's thread, under the lock. */
void nbp_callees_sample(nbp_callees *callees, const nbp_thread *thread, nbp_peek *peek,
                        int64_t weight_ticks);

/* Python has reported `count` calls of `callable` or its like, which is not native. */
void nbp_callees_charge_sites(nbp_callees *callees, PyObject *callable, int count);

/* Brings the costs up to date with the meter's burst, which is complete. */
void nbp_callees_end_burst(nbp_callees *callees, nbp_thread *thread);

/* The slow halves of those below. */
void nbp_callees_find_python(nbp_callees *callees, PyObject *code, nbp_entry_kind kind);
bool nbp_callees_find_native(nbp_callees *callees, PyObject *callable);
void nbp_callees_pop_python(nbp_callees *callees, PyObject *code);
void nbp_callees_pop_native(nbp_callees *callees, PyObject *callable);

static inline uintptr_t nbp_python_key(const PyObject *code, nbp_entry_kind kind) {
    return (uintptr_t)code + kind;
}

static inline bool nbp_callees_enter_hot(nbp_callees *callees, nbp_thread *thread,
                                         const void *token, uintptr_t key, nbp_shortcut_line line,
                                         nbp_entry_kind kind) {
    return nbp_shortcuts_enter_hot(&callees->shortcuts, &callees->tracer.costs, thread, token, key,
                                   line, kind);
}

/* The frame of `code` is the current one. */
static inline void nbp_callees_enter_python(nbp_callees *callees, PyObject *code,
                                            nbp_entry_kind kind) {
    if (!nbp_callees_enter_hot(callees, nbp_plain_hot_thread(), code, nbp_python_key(code, kind), 0,
                               kind)) {
        nbp_callees_find_python(callees, code, kind);
    }
}

static inline void nbp_callees_leave_python(nbp_callees *callees, PyObject *code) {
    if (!nbp_shortcuts_leave_hot(nbp_plain_hot_thread(), code)) {
        nbp_callees_pop_python(callees, code);
    }
}

/* Takes any callable. Does nothing and returns false for one that is not native. */
static inline bool nbp_callees_enter_native(nbp_callees *callees, PyObject *callable) {
    uintptr_t key = nbp_plain_native_key(callable);
    return (key && nbp_callees_enter_hot(callees, nbp_plain_hot_thread(), callable, key, 0,
                                         NBP_ENTRY_NATIVE)) ||
           nbp_callees_find_native(callees, callable);
}

static inline void nbp_callees_leave_native(nbp_callees *callees, PyObject *callable) {
    if (!nbp_shortcuts_leave_hot(nbp_plain_hot_thread(), callable)) {
        nbp_callees_pop_native(callees, callable);
    }
}

#endif
