/* Looks at the interpreter's threads, once for each sample: where each stands, and what it is
 * doing.
 *
 * Its cost follows the threads that run. One that has not used the processor since the last sample
 * still has the same stack, and one that has long been like that is only looked at in turn with its
 * like. On the sampler's thread, which must not hold nbp_threads_lock. It never takes the GIL. */
#ifndef NBP_TRACER_SAMPLING_PYTHON_SURVEY_H
#define NBP_TRACER_SAMPLING_PYTHON_SURVEY_H

#include "tracer/sampling/python/stack_reader.h"

typedef struct {
    const void *state;
    uint64_t state_id;
    nbp_thread_activity activity;
    nbp_sighting sighting;
    int64_t probe_ticks,
        owed_probe_ticks; /* its probes' cost as last seen, and what no sample has had yet */
    uintptr_t position;   /* of its top frame; 0 if that must be read again */
    unsigned still_samples;
    bool is_attached, is_looked_at, has_ended;
} nbp_surveyed_thread;

typedef struct {
    nbp_stack_reader *reader;
    nbp_frame_tree *frames;
    nbp_callees *callees; /* NULL without the function view */
    bool has_probes;

    PyInterpreterState *interpreter;
    bool can_read_status; /* see nbp_interpreter_status_is_readable */
    bool has_gil;
    const void *collector; /* the thread that was last seen to collect garbage */
    nbp_gil_range gil;
    uint64_t cell_state_id, newest_state_id;
    NBP_ARRAY(nbp_surveyed_thread) threads;
    size_t next_dormant;
    _Atomic int64_t jit_ticks; /* that threads spent in the JIT's code. Any thread may read it */
    nbp_peek peek;
} nbp_survey;

#define NBP_JIT_NOTE                                                                               \
    "Some code ran compiled by Python's JIT, where a sample often sees an earlier line of the "    \
    "loop, or a function's caller. PYTHON_JIT=0 gives each line its own time."

/* Under the GIL, on the cell's thread, with the first four members set. It lists the threads. */
void nbp_survey_begin(nbp_survey *survey, nbp_arena *arena);

/* Brings every thread's sighting up to date, `weight_ticks` after the last time. Returns the id of
 * a thread whose frames are changing, or 0. */
long nbp_survey_look(nbp_survey *survey, int64_t weight_ticks);

/* A thread that was there before the cell, and has waited ever since in a library or for a lock, is
 * none of the cell's. */
static inline bool nbp_takes_part(const nbp_sighting *seen) {
    return seen->is_cell_thread || seen->has_run ||
           (seen->where.chain && seen->activity != NBP_WAITS_FOR_LOCK);
}

#endif
