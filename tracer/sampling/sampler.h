/* A thread that takes samples: often at first, so that a short run gets enough, then at the
 * given interval. It sends no signal and never takes the GIL.
 *
 * Start and stop it from any one thread. */
#ifndef NBP_TRACER_SAMPLING_SAMPLER_H
#define NBP_TRACER_SAMPLING_SAMPLER_H

#include "tracer/recording/clock.h"
#include "tracer/sampling/pace.h"

#include <stdbool.h>

/* Takes one sample, `weight_ticks` after the one before. Returns the id of a thread whose
 * frames are changing, or 0. The sampler moves to that thread's processor: by waking there it
 * holds the thread still, where from another core it would see parts of different stacks. */
typedef long nbp_sample_function(void *context, int64_t weight_ticks);

typedef struct {
    long thread_id;
    unsigned samples, late_samples;
} nbp_follower;

/* The samples of one run, for a thread that has other work too. A sampler needs none of this. */
typedef struct {
    nbp_pace pace;
    nbp_sample_function *sample;
    void *context;
    int64_t start_ns, last_ticks, used_ns;
    nbp_follower follower;
    int64_t follows_from_ns; /* until then it stays where the scheduler puts it */
    unsigned seed;
} nbp_sample_series;

nbp_sample_series nbp_series_begin(nbp_pace pace, nbp_sample_function *sample, void *context,
                                   int64_t start_ns, int64_t start_ticks);

/* Takes the sample that was due at `due_ns`, and returns when the next one is. */
int64_t nbp_series_take(nbp_sample_series *series, int64_t due_ns);

typedef struct nbp_sampler nbp_sampler;

/* `name` is a literal, for the thread. Returns NULL when the system gives no thread. */
nbp_sampler *nbp_sampler_start(const char *name, nbp_pace pace, nbp_sample_function *sample,
                               void *context);

/* Returns after the last sample. */
void nbp_sampler_stop(nbp_sampler **sampler);

/* For a forked child, which has no such thread. */
void nbp_sampler_forget(nbp_sampler **sampler);

/* Ends its thread, and returns once the system no longer counts that. The first sample after it
 * resumes stands for the pause too. Both accept NULL, and do nothing a second time. */
void nbp_sampler_pause(nbp_sampler *sampler);
bool nbp_sampler_resume(nbp_sampler *sampler);

/* The processor time that all samplers have used so far. Any thread. */
int64_t nbp_samplers_cpu_ns(void);

/* The process's processor time, without theirs. */
static inline int64_t nbp_program_cpu_ns(void) {
    return nbp_process_cpu_ns() - nbp_samplers_cpu_ns();
}

#endif
