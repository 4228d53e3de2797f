/* Turns the workers' log into functions, call paths and events. One thread, no GIL.
 *
 * The functions return false when memory runs out. */
#ifndef NBP_TRACER_WORKERS_WORKER_CALLS_H
#define NBP_TRACER_WORKERS_WORKER_CALLS_H

#include "tracer/workers/worker_rows.h"

/* `worker_ns` on functions, and each worker's call paths, whose times are that worker's. */
bool nbp_worker_calls_add_paths(nbp_profile *profile, const nbp_worker_results *results);

/* A call lasts as long as one sample after another saw it on the stack. */
bool nbp_worker_calls_add_events(nbp_profile *profile, const nbp_worker_results *results);

#endif
