/* The function view's recorder: each thread's stack of calls, and the time of each call path.
 *
 * A hot path is only counted, and the sampler reads which path a thread is on. Called under the
 * GIL, except where a comment says otherwise. One is active at a time. */
#ifndef NBP_TRACER_CALLS_CALL_TRACER_H
#define NBP_TRACER_CALLS_CALL_TRACER_H

#include "tracer/calls/call_costs.h"
#include "tracer/calls/suspended_calls.h"
#include "tracer/lines/call_probes.h"
#include "tracer/recording/thread.h"
#include "tracer/sampling/budget.h"

/* One call in the timeline. */
typedef struct {
    int64_t start_ticks, end_ticks;
    uint32_t function;
    int32_t thread_id;
} nbp_call_span;

typedef struct {
    nbp_call_tree tree;
    nbp_shares shares; /* the sampler's */
    nbp_budget budget;
    nbp_call_costs costs; /* in the code that runs now */
    nbp_cost_tracker cost_tracker;
    nbp_row_ticks row_probes; /* their cost under each traced line, which the line view takes off */
    NBP_ARRAY(nbp_call_span) spans;
    size_t most_spans; /* 0: no timeline */
    nbp_suspended_calls suspended;
    _Atomic uint32_t unseen_greenlets_path; /* 0 until the first switch */
} nbp_call_tracer;

void nbp_call_tracer_set_costs(nbp_call_tracer *tracer, const nbp_call_costs *calibrated);

/* Ends every call that is under way, on every thread. */
void nbp_call_tracer_stop(nbp_call_tracer *tracer, int64_t now_ticks);

/* Gives those calls their time so far, and lets them go on. */
void nbp_call_tracer_catch_up(nbp_call_tracer *tracer, int64_t now_ticks);

/* A copy to make rows from, which the sampler does not change. False when memory runs out. */
bool nbp_call_tracer_copy(const nbp_call_tracer *tracer, nbp_call_tracer *copy, nbp_arena *arena);

static inline nbp_call *nbp_thread_top_call(const nbp_thread *thread) {
    return thread->calls.count ? &thread->calls.items[thread->calls.count - 1] : NULL;
}

static inline uint32_t nbp_thread_call_path(const nbp_thread *thread) {
    return atomic_load_explicit(&thread->call_path, memory_order_relaxed);
}

/* Adds entries of `to` from `from` to the tree, with what their probes cost in all. */
void nbp_call_tracer_count(nbp_call_tracer *tracer, uint32_t from, uint32_t to, nbp_entry_kind kind,
                           int64_t entries, int64_t probe_ticks);

/* Takes a probe's cost off the path that `thread` is on. `row` is the probe's, if it is in traced
 * code, or else NBP_NOWHERE. */
void nbp_call_tracer_charge(nbp_call_tracer *tracer, nbp_thread *thread, uint32_t row,
                            int64_t ticks);

void nbp_call_tracer_enter(nbp_call_tracer *tracer, nbp_thread *thread, const void *token,
                           uint32_t to, nbp_entry_kind kind);

/* Enters a function that is not listed. */
void nbp_call_tracer_enter_muted(nbp_call_tracer *tracer, nbp_thread *thread, const void *token);

/* Leaves the top call, which must exist. */
void nbp_call_tracer_pop(nbp_call_tracer *tracer, nbp_thread *thread);

/* For a Python function that is not on top, because a return above it went unreported. One that
 * began before the recording is not there at all. */
void nbp_call_tracer_leave_buried(nbp_call_tracer *tracer, nbp_thread *thread, const void *token);

/* The thread has left greenlet `from` for `to`, and goes on with the calls that were under way
 * there. */
void nbp_call_tracer_switch(nbp_call_tracer *tracer, nbp_thread *thread, const void *from,
                            const void *to);

/* On the sampler's thread, under the lock. */
void nbp_call_tracer_sample(nbp_call_tracer *tracer, const nbp_thread *thread,
                            int64_t weight_ticks);

/* The same for a thread that is in another greenlet than at its latest probe. */
void nbp_call_tracer_sample_unseen(nbp_call_tracer *tracer, const nbp_thread *thread,
                                   int64_t weight_ticks);

/* The same for a recording without probes, where samples are all there is. */
void nbp_call_tracer_credit(nbp_call_tracer *tracer, uint32_t path, int64_t weight_ticks);

#endif
