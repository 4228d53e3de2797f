#include "tracer/recording/sleeper.h"

#include "tracer/linux/cpu.h"
#include "tracer/linux/thread_status.h"
#include "tracer/recording/clock.h"

#include <sched.h>

enum {
    MOST_EXIT_NS = 50000000
};

void nbp_sleeper_init(nbp_sleeper *self, void (*run)(void *context), void *context) {
    *self = (nbp_sleeper){.run = run, .context = context, .lock = PTHREAD_MUTEX_INITIALIZER};
    nbp_condition_init(&self->woken);
}

void nbp_sleeper_free(nbp_sleeper *self) {
    pthread_cond_destroy(&self->woken);
}

static void *run_thread(void *argument) {
    nbp_sleeper *self = argument;
    self->thread_id = nbp_cpu_thread_id();
    self->run(self->context);
    return NULL;
}

bool nbp_sleeper_start(nbp_sleeper *self) {
    if (!self->has_thread) {
        self->is_ending = false;
        self->has_thread = nbp_pthread_create(&self->thread, run_thread, self) == 0;
    }
    return self->has_thread;
}

bool nbp_sleeper_sleep(nbp_sleeper *self, int64_t until_ns) {
    pthread_mutex_lock(&self->lock);
    while (!self->is_ending && !self->is_woken &&
           nbp_condition_wait(&self->woken, &self->lock, until_ns)) {
    }
    bool goes_on = !self->is_ending;
    if (goes_on) {
        self->is_woken = false;
    }
    pthread_mutex_unlock(&self->lock);
    return goes_on;
}

static void signal_with(nbp_sleeper *self, bool *flag) {
    pthread_mutex_lock(&self->lock);
    *flag = true;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->woken);
}

void nbp_sleeper_wake(nbp_sleeper *self) {
    signal_with(self, &self->is_woken);
}

void nbp_sleeper_end(nbp_sleeper *self) {
    if (self->has_thread) {
        signal_with(self, &self->is_ending);
        pthread_join(self->thread, NULL);
        self->has_thread = false;
    }
}

void nbp_sleeper_end_fully(nbp_sleeper *self) {
    if (!self->has_thread) {
        return;
    }
    nbp_sleeper_end(self);
    int64_t limit_ns = nbp_monotonic_ns() + MOST_EXIT_NS;
    while (nbp_thread_status_cpu_ns(self->thread_id) >= 0 && nbp_monotonic_ns() < limit_ns) {
        sched_yield();
    }
    self->thread_id = 0;
}
