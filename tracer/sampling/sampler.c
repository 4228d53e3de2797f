#include "tracer/sampling/sampler.h"

#include "base/shortage.h"
#include "tracer/linux/cpu.h"
#include "tracer/recording/clock.h"
#include "tracer/recording/sleeper.h"

#include <stdlib.h>

enum {
    FOLLOW_EVERY = 16,
    /* Some schedulers let a busy thread finish its slice first. Samples would then gather where
     * that thread blocks, which is worse than reading it from another core. */
    LATE_NS = 500000,
    MOST_LATE_SAMPLES = 8,
};

struct nbp_sampler {
    nbp_sleeper sleeper;
    const char *name;
    nbp_sample_series series;
};

static _Atomic int64_t all_cpu_ns;

static void follow(nbp_follower *state, long thread_id, bool was_late) {
    if (state->late_samples >= MOST_LATE_SAMPLES) {
        return;
    }
    if (was_late) {
        state->late_samples++;
    } else if (state->late_samples) {
        state->late_samples--;
    }
    if (state->late_samples >= MOST_LATE_SAMPLES) {
        nbp_cpu_roam();
    } else if (thread_id &&
               (thread_id != state->thread_id || ++state->samples % FOLLOW_EVERY == 0)) {
        nbp_cpu_follow(thread_id);
        state->thread_id = thread_id;
    }
}

nbp_sample_series nbp_series_begin(nbp_pace pace, nbp_sample_function *sample, void *context,
                                   int64_t start_ns, int64_t start_ticks) {
    return (nbp_sample_series){.pace = pace,
                               .sample = sample,
                               .context = context,
                               .start_ns = start_ns,
                               .last_ticks = start_ticks,
                               .used_ns = nbp_thread_cpu_ns(),
                               .seed = (unsigned)start_ns};
}

int64_t nbp_series_take(nbp_sample_series *series, int64_t due_ns) {
    int64_t woke_ns = nbp_monotonic_ns(), ticks = nbp_ticks();
    long thread_id = series->sample(series->context, ticks - series->last_ticks);
    series->last_ticks = ticks;
    if (woke_ns >= series->follows_from_ns) {
        follow(&series->follower, thread_id, woke_ns - due_ns > LATE_NS);
    }
    /* This thread's processor time includes falling asleep and waking. A new one starts from 0. */
    int64_t used_ns = nbp_thread_cpu_ns(),
            cost_ns = used_ns - (used_ns < series->used_ns ? 0 : series->used_ns);
    series->used_ns = used_ns;
    all_cpu_ns += cost_ns;
    int64_t rest_ns = nbp_pace_rest_ns(&series->pace, woke_ns - series->start_ns, cost_ns);
    /* Uneven steps keep the samples from falling in with a loop's rhythm. */
    return nbp_monotonic_ns() + rest_ns * (75 + rand_r(&series->seed) % 51) / 100;
}

static void run(void *context) {
    nbp_sampler *sampler = context;
    nbp_cpu_wake_promptly(sampler->name);
    sampler->series.follower = (nbp_follower){0};
    sampler->series.used_ns = 0;
    for (int64_t wake_ns = nbp_monotonic_ns(); nbp_sleeper_sleep(&sampler->sleeper, wake_ns);) {
        wake_ns = nbp_series_take(&sampler->series, wake_ns);
    }
}

nbp_sampler *nbp_sampler_start(const char *name, nbp_pace pace, nbp_sample_function *sample,
                               void *context) {
    nbp_sampler *sampler = nbp_allocated(malloc(sizeof *sampler));
    if (!sampler) {
        return NULL;
    }
    *sampler = (nbp_sampler){
        .name = name,
        .series = nbp_series_begin(pace, sample, context, nbp_monotonic_ns(), nbp_ticks())};
    nbp_sleeper_init(&sampler->sleeper, run, sampler);
    if (!nbp_sampler_resume(sampler)) {
        nbp_sampler_stop(&sampler);
    }
    return sampler;
}

bool nbp_sampler_resume(nbp_sampler *sampler) {
    return !sampler || nbp_sleeper_start(&sampler->sleeper);
}

void nbp_sampler_pause(nbp_sampler *sampler) {
    if (sampler) {
        nbp_sleeper_end_fully(&sampler->sleeper);
    }
}

int64_t nbp_samplers_cpu_ns(void) {
    return all_cpu_ns;
}

void nbp_sampler_stop(nbp_sampler **owner) {
    if (*owner) {
        nbp_sleeper_end(&(*owner)->sleeper);
        nbp_sleeper_free(&(*owner)->sleeper);
    }
    nbp_sampler_forget(owner);
}

void nbp_sampler_forget(nbp_sampler **owner) {
    free(*owner);
    *owner = NULL;
}
