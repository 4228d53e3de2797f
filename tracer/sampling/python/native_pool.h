/* Whether a cell that waits for a lock has a library thread at work for it, as in polars.
 *
 * Processor time alone cannot tell: Linux books other threads' time in lumps, and on a busy machine
 * they get little. On the sampler's thread, without the GIL or nbp_threads_lock. */
#ifndef NBP_TRACER_SAMPLING_PYTHON_NATIVE_POOL_H
#define NBP_TRACER_SAMPLING_PYTHON_NATIVE_POOL_H

#include "tracer/sampling/python/survey.h"

/* Starts zeroed. */
typedef struct {
    long thread_id; /* the library thread that was runnable at the last look, or 0 */
} nbp_native_pool;

/* After each look of the survey. `used_ns` is the program's processor time since the one before. */
bool nbp_native_pool_is_awaited(nbp_native_pool *pool, const nbp_survey *survey, int64_t used_ns);

#endif
