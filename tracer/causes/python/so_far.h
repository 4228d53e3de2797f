/* What the sampler alone has seen of a running recording. Unlike a snapshot it needs no GIL, so it
 * can be had while native code holds that. Any thread, for as long as the recording runs. */
#ifndef NBP_TRACER_CAUSES_PYTHON_SO_FAR_H
#define NBP_TRACER_CAUSES_PYTHON_SO_FAR_H

#include "tracer/recording/python/recording.h"

/* It has `wall_ns`, `frames`, `moments` and `inner_lines`. Those include the traced lines, unless
 * `views` has NBP_VIEW_LINES. NULL when memory runs out, or nothing is sampled. */
nbp_profile *nbp_causes_so_far(const nbp_recording *recording, int64_t views);

#endif
