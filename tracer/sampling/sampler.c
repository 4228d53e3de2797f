#include "tracer/sampling/sampler.h"

#include "base/shortage.h"
#include "tracer/linux/cpu.h"
#include "tracer/linux/thread_status.h"
#include "tracer/recording/clock.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>

enum {
    FOLLOW_EVERY = 16,
    /* Some schedulers let a busy thread finish its slice first. Samples would then gather where
     * that thread blocks, which is worse than reading it from another core. */
    LATE_NS = 500000,
    MOST_LATE_SAMPLES = 8,
    MOST_EXIT_NS = 50000000,
};

struct nbp_sampler {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stop_asked;
    bool stopping, has_thread;
    const char *name;
    long thread_id;
    nbp_pace pace;
    int64_t start_ns, last_ticks;
    nbp_sample_function *sample;
    void *context;
};

static _Atomic int64_t all_cpu_ns;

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
    nbp_cpu_wake_promptly(sampler->name);
    sampler->thread_id = nbp_cpu_thread_id();
    int64_t start_ns = sampler->start_ns, wake_ns = nbp_monotonic_ns();
    unsigned seed = (unsigned)start_ns;
    follower state = {0};
    int64_t used_ns = 0;
    while (sleep_until(sampler, wake_ns)) {
        int64_t woke_ns = nbp_monotonic_ns(), ticks = nbp_ticks();
        long thread_id = sampler->sample(sampler->context, ticks - sampler->last_ticks);
        sampler->last_ticks = ticks;
        follow(&state, thread_id, woke_ns - wake_ns > LATE_NS);
        /* This thread's processor time includes falling asleep and waking. */
        int64_t cost_ns = nbp_thread_cpu_ns() - used_ns;
        used_ns += cost_ns;
        all_cpu_ns += cost_ns;
        int64_t rest_ns = nbp_pace_rest_ns(&sampler->pace, woke_ns - start_ns, cost_ns);
        /* Uneven steps keep the samples from falling in with a loop's rhythm. */
        wake_ns = nbp_monotonic_ns() + rest_ns * (75 + rand_r(&seed) % 51) / 100;
    }
    return NULL;
}

nbp_sampler *nbp_sampler_start(const char *name, nbp_pace pace, nbp_sample_function *sample,
                               void *context) {
    nbp_sampler *sampler = nbp_allocated(malloc(sizeof *sampler));
    if (!sampler) {
        return NULL;
    }
    *sampler = (nbp_sampler){.lock = PTHREAD_MUTEX_INITIALIZER,
                             .pace = pace,
                             .name = name,
                             .start_ns = nbp_monotonic_ns(),
                             .last_ticks = nbp_ticks(),
                             .sample = sample,
                             .context = context};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&sampler->stop_asked, &attributes);
    pthread_condattr_destroy(&attributes);
    if (!nbp_sampler_resume(sampler)) {
        nbp_sampler_stop(&sampler);
    }
    return sampler;
}

bool nbp_sampler_resume(nbp_sampler *sampler) {
    if (!sampler || sampler->has_thread) {
        return true;
    }
    sampler->stopping = false;
    /* The program's signals must reach the program's threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    sampler->has_thread = pthread_create(&sampler->thread, NULL, run, sampler) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return sampler->has_thread;
}

/* Returns whether there was a thread. */
static bool end_thread(nbp_sampler *sampler) {
    if (!sampler || !sampler->has_thread) {
        return false;
    }
    pthread_mutex_lock(&sampler->lock);
    sampler->stopping = true;
    pthread_cond_signal(&sampler->stop_asked);
    pthread_mutex_unlock(&sampler->lock);
    pthread_join(sampler->thread, NULL);
    sampler->has_thread = false;
    return true;
}

void nbp_sampler_pause(nbp_sampler *sampler) {
    if (end_thread(sampler)) {
        int64_t limit_ns = nbp_monotonic_ns() + MOST_EXIT_NS;
        while (nbp_thread_status_cpu_ns(sampler->thread_id) >= 0 && nbp_monotonic_ns() < limit_ns) {
            sched_yield();
        }
    }
}

int64_t nbp_samplers_cpu_ns(void) {
    return all_cpu_ns;
}

void nbp_sampler_stop(nbp_sampler **owner) {
    end_thread(*owner);
    if (*owner) {
        pthread_cond_destroy(&(*owner)->stop_asked);
    }
    nbp_sampler_forget(owner);
}

void nbp_sampler_forget(nbp_sampler **owner) {
    free(*owner);
    *owner = NULL;
}
