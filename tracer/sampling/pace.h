/* How long the sampler rests between samples. Plain arithmetic: one thread at a time, and no GIL.
 */
#ifndef NBP_TRACER_SAMPLING_PACE_H
#define NBP_TRACER_SAMPLING_PACE_H

#include <stdint.h>

typedef struct {
    int64_t interval_ns;
    int64_t ramp; /* until the interval is reached, it is the time so far over this */
    /* It rests this many times as long as a sample usually takes, so a deep stack or a slow wake-up
     * means fewer samples, not a higher cost. A short run gets some all the same. */
    int64_t rest_per_cost;
    /* If not 0, it comes down to this to avoid a long rest, in which a whole phase could pass. */
    int64_t least_rest_per_cost;
    int64_t usual_cost_ns; /* 0 at first */
} nbp_pace;

/* The rest after a sample that took `cost_ns`, `elapsed_ns` into the run. */
int64_t nbp_pace_rest_ns(nbp_pace *pace, int64_t elapsed_ns, int64_t cost_ns);

#endif
