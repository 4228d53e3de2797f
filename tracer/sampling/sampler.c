#include "tracer/sampling/sampler.h"

#include "base/shortage.h"
#include "tracer/linux/cpu.h"
#include "tracer/recording/clock.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

enum {
    FOLLOW_EVERY = 16,
    /* Some schedulers let a busy thread finish its slice first. Samples would then gather where
     * that thread blocks, which is worse than reading it from another core. */
    LATE_NS = 500000,
    MOST_LATE_SAMPLES = 8,
};

struct nbp_sampler {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stop_asked;
    bool stopping;
    nbp_pace pace;
    int64_t start_ticks;
    nbp_sample_function *sample;
    void *context;
};

typedef struct {
    long thread_id;
    unsigned samples, late_samples;
} follower;

static void follow(follower *state, long thread_id, bool was_late) {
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

/* Returns false when asked to stop. */
static bool sleep_until(nbp_sampler *sampler, int64_t wake_ns) {
    struct timespec wake = {wake_ns / 1000000000, wake_ns % 1000000000};
    pthread_mutex_lock(&sampler->lock);
    while (!sampler->stopping &&
           pthread_cond_timedwait(&sampler->stop_asked, &sampler->lock, &wake) == 0) {
    }
    bool stopping = sampler->stopping;
    pthread_mutex_unlock(&sampler->lock);
    return !stopping;
}

static void *run(void *argument) {
    nbp_sampler *sampler = argument;
    nbp_cpu_wake_promptly("nbprof-sampler");
    int64_t start_ns = nbp_monotonic_ns(), wake_ns = start_ns, last_ticks = sampler->start_ticks;
    unsigned seed = (unsigned)start_ns;
    follower state = {0};
    int64_t used_ns = 0;
    while (sleep_until(sampler, wake_ns)) {
        int64_t woke_ns = nbp_monotonic_ns(), ticks = nbp_ticks();
        long thread_id = sampler->sample(sampler->context, ticks - last_ticks);
        last_ticks = ticks;
        follow(&state, thread_id, woke_ns - wake_ns > LATE_NS);
        /* This thread's processor time includes falling asleep and waking. */
        int64_t cost_ns = nbp_thread_cpu_ns() - used_ns;
        used_ns += cost_ns;
        int64_t rest_ns = nbp_pace_rest_ns(&sampler->pace, woke_ns - start_ns, cost_ns);
        /* Uneven steps keep the samples from falling in with a loop's rhythm. */
        wake_ns = nbp_monotonic_ns() + rest_ns * (75 + rand_r(&seed) % 51) / 100;
    }
    return NULL;
}

nbp_sampler *nbp_sampler_start(nbp_pace pace, nbp_sample_function *sample, void *context) {
    nbp_sampler *sampler = nbp_allocated(malloc(sizeof *sampler));
    if (!sampler) {
        return NULL;
    }
    *sampler = (nbp_sampler){.lock = PTHREAD_MUTEX_INITIALIZER,
                             .pace = pace,
                             .start_ticks = nbp_ticks(),
                             .sample = sample,
                             .context = context};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&sampler->stop_asked, &attributes);
    pthread_condattr_destroy(&attributes);

    /* The program's signals must reach the program's threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&sampler->thread, NULL, run, sampler);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (failure) {
        free(sampler);
        return NULL;
    }
    return sampler;
}

void nbp_sampler_stop(nbp_sampler **owner) {
    nbp_sampler *sampler = *owner;
    if (sampler) {
        pthread_mutex_lock(&sampler->lock);
        sampler->stopping = true;
        pthread_cond_signal(&sampler->stop_asked);
        pthread_mutex_unlock(&sampler->lock);
        pthread_join(sampler->thread, NULL);
        pthread_cond_destroy(&sampler->stop_asked);
    }
    nbp_sampler_forget(owner);
}

void nbp_sampler_forget(nbp_sampler **owner) {
    free(*owner);
    *owner = NULL;
}
