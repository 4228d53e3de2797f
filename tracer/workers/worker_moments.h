/* Says, for each wait for workers, what the awaited worker was running. One thread, no GIL. */
#ifndef NBP_TRACER_WORKERS_WORKER_MOMENTS_H
#define NBP_TRACER_WORKERS_WORKER_MOMENTS_H

#include "tracer/causes/cause_tracer.h"
#include "tracer/workers/worker_rows.h"

/* Moves each moment of the cause "workers" to the awaited worker's stack, which it hangs below the
 * frame that waited. `sums` has an item for each of the profile's moments. Returns false when
 * memory runs out. */
bool nbp_worker_moments_fill(nbp_profile *profile, const nbp_worker_results *results,
                             const nbp_moment_sum *sums, double ns_per_tick);

#endif
