/* The line view's recorder: what a probe does when it fires. docs/method.md explains the method.
 *
 * Called under the GIL, except where a comment says otherwise. One is active at a time. */
#ifndef NBP_TRACER_LINES_LINE_TRACER_H
#define NBP_TRACER_LINES_LINE_TRACER_H

#include "tracer/lines/call_probes.h"
#include "tracer/recording/thread.h"
#include "tracer/sampling/budget.h"

typedef struct {
    int64_t probe_ticks; /* of any probe that fires */
    int64_t timed_ticks; /* more for a timed one, beyond what it measures of itself */
    /* Of the report that an exception is raised, or leaves a frame. */
    int64_t raise_ticks, traced_raise_ticks;
} nbp_line_costs;

typedef struct {
    nbp_chains *chains;
    nbp_shares shares; /* under the lock */
    nbp_budget budget;
    nbp_line_costs costs;
    int64_t start_ticks, start_probe_ticks;
    int64_t idle_sampled_ticks; /* what the samples that fell on idle counters stand for */
    int64_t correction_ticks;   /* by how much the probes cost more than calibrated, once stopped */
    const nbp_row_ticks *call_probes; /* NULL unless the function view has probes too */
    /* The calling thread's frames. Also notes the thread's interpreter state in its record. */
    nbp_stack (*own_stack)(nbp_thread *thread);
} nbp_line_tracer;

void nbp_line_tracer_start(nbp_line_tracer *tracer, int64_t now_ticks);

/* Ends every thread's stretch and every await. The sampler must have stopped. */
void nbp_line_tracer_stop(nbp_line_tracer *tracer, int64_t now_ticks);

/* A running tracer as it would be had it stopped. It shares the plans, and so their counters. */
typedef struct {
    nbp_line_tracer tracer;
    nbp_chains chains;
    nbp_sources sources;
    nbp_arena arena; /* the caller frees it, whatever the result */
} nbp_line_tracer_snapshot;

/* Returns false when memory runs out. */
bool nbp_line_tracer_copy(nbp_line_tracer *tracer, int64_t now_ticks,
                          nbp_line_tracer_snapshot *copy);

typedef enum {
    NBP_LINE_BEGINS,
    NBP_FRAME_ENDS, /* time goes to the caller from now on */
    NBP_HOT_CODE_BEGINS,
} nbp_line_event;

/* Reads the clock and the stack, and begins a new stretch. */
void nbp_line_tracer_observe(nbp_line_tracer *tracer, nbp_thread *thread, nbp_line_event event);

/* For a unit with NBP_PROBE_TIMES, which this clears when the probe proves hot. */
void nbp_line_tracer_time(nbp_line_tracer *tracer, nbp_thread *thread, nbp_unit *unit);

/* For a unit with NBP_PROBE_COUNTS. Hot code must not run on a cold line's time, so the first hot
 * counter after an exact stretch ends that stretch. */
static inline void nbp_line_tracer_count(nbp_line_tracer *tracer, nbp_thread *thread,
                                         nbp_unit *unit) {
    unit->count++;
    if (__builtin_expect(nbp_stretch_stratum(&thread->line_stretch) % 2 == 0, false) &&
        !(unit->probe & NBP_PROBE_TIMES) && unit->row != NBP_NOWHERE &&
        tracer->chains->sources->rows.items[unit->row].is_hot) {
        nbp_line_tracer_observe(tracer, thread, NBP_HOT_CODE_BEGINS);
    }
}

/* An exception leaves the frame that stands at `unit`. */
void nbp_line_tracer_unwind(nbp_line_tracer *tracer, nbp_thread *thread, const nbp_unit *unit);

/* `change` is 1 when a frame suspends in the await at `unit`, and -1 when it resumes. */
void nbp_line_tracer_await(nbp_line_tracer *tracer, const nbp_unit *unit, int change,
                           int64_t now_ticks);

/* Adds `change` to the stops of each frame: -1 at the start of a recording, and 1 at its end. */
void nbp_line_tracer_under_way(nbp_line_tracer *tracer, nbp_stack *stack, int change);

/* On the sampler's thread, under the lock. Returns whether `thread` has moved since last time. */
bool nbp_line_tracer_sample(nbp_line_tracer *tracer, nbp_thread *thread, nbp_stack *stack,
                            bool is_in_probe, int64_t weight_ticks);

/* The same for a recording without probes, where samples are all there is. */
void nbp_line_tracer_credit(nbp_line_tracer *tracer, uint32_t chain, int64_t weight_ticks);

#endif
