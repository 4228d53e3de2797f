/* How much time the probes may spend on reading the clock.
 *
 * Every probe starts out timed, so that short cells and rare lines are exact. Timing is paid from
 * a small allowance that refills at a fixed share of the run. A probe that keeps firing while the
 * allowance is spent is hot: it stops reading the clock, and the sampler gives its time.
 *
 * Used under the GIL. */
#ifndef NBP_TRACER_SAMPLING_BUDGET_H
#define NBP_TRACER_SAMPLING_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

enum {
    NBP_BUDGET_NS = 300000,
    NBP_BUDGET_SHARE = 64,     /* it refills by one tick in this many */
    NBP_BUDGET_LEAST_RUNS = 32 /* a probe that fired less often is never hot */
};

typedef struct {
    int64_t limit_ticks, spent_ticks, refilled_ticks;
    /* Starts the sampler, or returns false: then nothing becomes hot. NULL is the same. */
    bool (*start_sampling)(void *context);
    void *context;
} nbp_budget;

static inline void nbp_budget_spend(nbp_budget *budget, int64_t now_ticks, int64_t cost_ticks) {
    int64_t refill = (now_ticks - budget->refilled_ticks) / NBP_BUDGET_SHARE;
    budget->refilled_ticks += refill * NBP_BUDGET_SHARE;
    int64_t spent = (budget->spent_ticks > refill ? budget->spent_ticks - refill : 0) + cost_ticks;
    /* One probe that was preempted must not leave a debt that makes every other one hot. */
    int64_t most = budget->limit_ticks + budget->limit_ticks / 16;
    budget->spent_ticks = spent < most ? spent : most;
}

/* Whether a probe that has fired `runs` times should become hot now. */
static inline bool nbp_budget_demotes(const nbp_budget *budget, int64_t runs) {
    return budget->spent_ticks >= budget->limit_ticks && runs >= NBP_BUDGET_LEAST_RUNS &&
           budget->start_sampling && budget->start_sampling(budget->context);
}

#endif
