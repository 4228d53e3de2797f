/* Sums what samples say of why time passed: by site for the rows' figures, and by frame for the
 * moments.
 *
 * Needs nbp_threads_lock, and no GIL. All its memory is in an arena. */
#ifndef NBP_TRACER_CAUSES_CAUSE_TRACER_H
#define NBP_TRACER_CAUSES_CAUSE_TRACER_H

#include "tracer/causes/frame_tree.h"
#include "tracer/causes/moments.h"
#include "tracer/recording/site.h"
#include "tracer/sampling/shares.h"

typedef struct {
    nbp_site site;
    double sampled, cpu, gc, gil, blocked, process_cpu; /* all in ticks */
} nbp_site_causes;

typedef struct {
    uint32_t frame;
    nbp_moment_cause cause;
    int64_t ticks, samples;
    bool is_anchored; /* while it is undecided: its stack needs no frame of the cell above it */
    nbp_worker_wait workers; /* its count is the most that was seen */
    int64_t busy_ticks;      /* summed over those workers */
} nbp_moment_sum;

typedef struct {
    NBP_ARRAY(nbp_moment_sum) sums;
    nbp_map index; /* by frame and cause, to a position plus one */
} nbp_moment_sums;

typedef struct {
    uint32_t row; /* as in a chain */
    int64_t ticks;
} nbp_row_await;

typedef struct {
    NBP_ARRAY(nbp_site_causes) sites;
    nbp_map site_index;
    nbp_shares shares; /* of the chains, for the times of inner lines. It has one stratum */
    int64_t share_ticks;
    NBP_ARRAY(nbp_row_await) awaits;
    nbp_map await_index;

    nbp_frame_tree frames;
    nbp_moment_sums moments;
    /* Moments of an event loop wait here, and are not yet below the cell's frame, until a look at
     * the tasks says which were suspended, and whether any was ready. */
    nbp_moment_sums undecided;
    uint32_t cell_frame; /* where the cell was last seen */
    size_t samples;
    bool skips_moments; /* a notebook's outputs are being shown, and are timed instead */
} nbp_cause_tracer;

void nbp_cause_tracer_init(nbp_cause_tracer *tracer, nbp_arena *arena);

/* The sample stands for `weight_ticks`. */
void nbp_cause_tracer_credit(nbp_cause_tracer *tracer, const nbp_sample *sample,
                             int64_t weight_ticks);

/* A suspended task. */
typedef struct {
    uint32_t frame;   /* its innermost one of own code */
    bool is_anchored; /* it is the cell itself */
    bool is_awaited;  /* the idle loop's time goes to it */
} nbp_suspended_task;

/* Decides the undecided moments. With no tasks, they stay as their samples saw them. `task_weight`
 * is how many tasks each of these stands for. */
void nbp_cause_tracer_decide(nbp_cause_tracer *tracer, const nbp_suspended_task *tasks,
                             size_t count, double task_weight, bool others_are_ready);

/* A copy to make rows from, with its own items in `arena`. False when memory runs out. */
bool nbp_cause_tracer_copy(const nbp_cause_tracer *tracer, nbp_cause_tracer *copy,
                           nbp_arena *arena);

#endif
