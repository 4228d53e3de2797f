#include "tracer/recording/background.h"

#include "tracer/linux/cpu.h"
#include "tracer/linux/thread_status.h"
#include "tracer/recording/clock.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_EXIT_NS = 50000000
};

struct nbp_background {
    nbp_job job; /* `first_ns` is of the next turn */
    pthread_t thread;
    _Atomic long thread_id;
    int process_id;
    bool has_thread;
    nbp_background *next;

    pthread_mutex_t lock;
    pthread_cond_t woken;
    bool is_woken, is_stopping;
};

/* Those that pause for a fork, the newest first: it may depend on an older one. */
static pthread_mutex_t all_lock = PTHREAD_MUTEX_INITIALIZER;
static nbp_background *all;
static _Atomic size_t all_count;

void nbp_condition_init(pthread_cond_t *condition) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool nbp_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t until_ns) {
    struct timespec until = {until_ns / 1000000000, until_ns % 1000000000};
    return (until_ns == NBP_WHEN_WOKEN ? pthread_cond_wait(condition, lock)
                                       : pthread_cond_timedwait(condition, lock, &until)) == 0;
}

/* Returns false when asked to stop. */
static bool await_turn(nbp_background *self) {
    pthread_mutex_lock(&self->lock);
    while (!self->is_stopping && !self->is_woken &&
           nbp_condition_wait(&self->woken, &self->lock, self->job.first_ns)) {
    }
    bool goes_on = !self->is_stopping;
    self->is_woken &= !goes_on;
    pthread_mutex_unlock(&self->lock);
    return goes_on;
}

static void *run(void *argument) {
    nbp_background *self = argument;
    self->thread_id = nbp_cpu_thread_id();
    pthread_setname_np(pthread_self(), self->job.name);
    if (self->job.enter) {
        self->job.enter(self->job.context);
    }
    while (await_turn(self)) {
        self->job.first_ns = self->job.turn(self->job.context);
    }
    return NULL;
}

static bool begin_thread(nbp_background *self) {
    if (!self->has_thread) {
        self->is_stopping = false;
        sigset_t every, before;
        sigfillset(&every);
        pthread_sigmask(SIG_SETMASK, &every, &before);
        self->has_thread = pthread_create(&self->thread, NULL, run, self) == 0;
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    return self->has_thread;
}

static void signal_with(nbp_background *self, bool *flag) {
    pthread_mutex_lock(&self->lock);
    *flag = true;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->woken);
}

/* Returns once the system no longer counts the thread, which is a little after the join. */
static void end_thread(nbp_background *self) {
    if (!self->has_thread) {
        return;
    }
    signal_with(self, &self->is_stopping);
    pthread_join(self->thread, NULL);
    self->has_thread = false;
    int64_t limit_ns = nbp_monotonic_ns() + MOST_EXIT_NS;
    while (nbp_thread_status_cpu_ns(self->thread_id) >= 0 && nbp_monotonic_ns() < limit_ns) {
        sched_yield();
    }
    self->thread_id = 0;
}

nbp_background *nbp_background_start(nbp_job job) {
    nbp_background *self = malloc(sizeof *self);
    if (!self) {
        return NULL;
    }
    *self = (nbp_background){.job = job, .process_id = getpid(), .lock = PTHREAD_MUTEX_INITIALIZER};
    nbp_condition_init(&self->woken);
    if (!begin_thread(self)) {
        free(self);
        return NULL;
    }
    if (!job.outlasts_forks) {
        pthread_mutex_lock(&all_lock);
        self->next = all;
        all = self;
        all_count++;
        pthread_mutex_unlock(&all_lock);
    }
    return self;
}

void nbp_background_wake(nbp_background *self) {
    signal_with(self, &self->is_woken);
}

bool nbp_background_is_caller(const nbp_background *self) {
    return self && self->thread_id == nbp_cpu_thread_id();
}

static void unlist(const nbp_background *self) {
    pthread_mutex_lock(&all_lock);
    for (nbp_background **link = &all; *link; link = &(*link)->next) {
        if (*link == self) {
            *link = self->next;
            all_count--;
            break;
        }
    }
    pthread_mutex_unlock(&all_lock);
}

void nbp_background_stop(nbp_background **owner) {
    nbp_background *self = *owner;
    if (self && self->process_id == getpid()) {
        unlist(self);
        end_thread(self);
        pthread_cond_destroy(&self->woken);
    }
    *owner = NULL;
    free(self);
}

bool nbp_backgrounds_exist(void) {
    return all_count;
}

void nbp_backgrounds_pause(void) {
    pthread_mutex_lock(&all_lock);
    for (nbp_background *each = all; each; each = each->next) {
        if (!nbp_background_is_caller(each)) {
            end_thread(each);
        }
    }
    pthread_mutex_unlock(&all_lock);
}

void nbp_backgrounds_resume(void) {
    pthread_mutex_lock(&all_lock);
    for (nbp_background *each = all; each; each = each->next) {
        begin_thread(each);
    }
    pthread_mutex_unlock(&all_lock);
}

void nbp_backgrounds_after_fork(void) {
    pthread_mutex_init(&all_lock, NULL);
    all = NULL;
    all_count = 0;
}
