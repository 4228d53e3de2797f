/* A thread that takes samples: often at first, so that a short run gets enough, then at the
 * given interval. It sends no signal and never takes the GIL.
 *
 * Start and stop it from any one thread. */
#ifndef NBP_TRACER_SAMPLING_SAMPLER_H
#define NBP_TRACER_SAMPLING_SAMPLER_H

#include "tracer/sampling/pace.h"

/* Takes one sample, `weight_ticks` after the one before. Returns the id of a thread whose
 * frames are changing, or 0. The sampler moves to that thread's processor: by waking there it
 * holds the thread still, where from another core it would see parts of different stacks. */
typedef long nbp_sample_function(void *context, int64_t weight_ticks);

typedef struct nbp_sampler nbp_sampler;

/* Returns NULL when the system gives no thread. */
nbp_sampler *nbp_sampler_start(nbp_pace pace, nbp_sample_function *sample, void *context);

/* Returns after the last sample. */
void nbp_sampler_stop(nbp_sampler **sampler);

/* For a forked child, which has no such thread. */
void nbp_sampler_forget(nbp_sampler **sampler);

#endif
