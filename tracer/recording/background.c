#include "tracer/recording/background.h"

#include "tracer/linux/cpu.h"
#include "tracer/recording/sleeper.h"

#include <stdlib.h>
#include <unistd.h>

struct nbp_background {
    nbp_job job; /* `first_ns` is of the next turn */
    nbp_sleeper sleeper;
    int process_id;
    nbp_background *next;
};

/* Those that pause for a fork, the newest first: it may depend on an older one. */
static pthread_mutex_t all_lock = PTHREAD_MUTEX_INITIALIZER;
static nbp_background *all;
static _Atomic size_t all_count;

static void run(void *context) {
    nbp_background *self = context;
    pthread_setname_np(pthread_self(), self->job.name);
    if (self->job.enter) {
        self->job.enter(self->job.context);
    }
    while (nbp_sleeper_sleep(&self->sleeper, self->job.first_ns)) {
        self->job.first_ns = self->job.turn(self->job.context);
    }
}

nbp_background *nbp_background_start(nbp_job job) {
    nbp_background *self = malloc(sizeof *self);
    if (!self) {
        return NULL;
    }
    *self = (nbp_background){.job = job, .process_id = getpid()};
    nbp_sleeper_init(&self->sleeper, run, self);
    if (!nbp_sleeper_start(&self->sleeper)) {
        nbp_sleeper_free(&self->sleeper);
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
    nbp_sleeper_wake(&self->sleeper);
}

bool nbp_background_is_caller(const nbp_background *self) {
    return self && self->sleeper.thread_id == nbp_cpu_thread_id();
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
        nbp_sleeper_end_fully(&self->sleeper);
        nbp_sleeper_free(&self->sleeper);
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
            nbp_sleeper_end_fully(&each->sleeper);
        }
    }
    pthread_mutex_unlock(&all_lock);
}

void nbp_backgrounds_resume(void) {
    pthread_mutex_lock(&all_lock);
    for (nbp_background *each = all; each; each = each->next) {
        nbp_sleeper_start(&each->sleeper);
    }
    pthread_mutex_unlock(&all_lock);
}

void nbp_backgrounds_after_fork(void) {
    pthread_mutex_init(&all_lock, NULL);
    all = NULL;
    all_count = 0;
}
