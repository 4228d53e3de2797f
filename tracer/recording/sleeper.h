/* A thread that mostly sleeps, and that its owner can wake, end and start again. The samplers and
 * the background jobs each run on one. It receives no signal.
 *
 * One thread at a time may start and end it; any may wake it. No GIL. */
#ifndef NBP_TRACER_RECORDING_SLEEPER_H
#define NBP_TRACER_RECORDING_SLEEPER_H

#include "base/pthreads.h"

typedef struct {
    void (*run)(void *context);
    void *context;
    pthread_t thread;
    _Atomic long thread_id; /* Linux's, which the thread itself fills in */
    bool has_thread;

    pthread_mutex_t lock; /* guards the two flags */
    pthread_cond_t woken;
    bool is_woken, is_ending;
} nbp_sleeper;

/* `run` is the body of each thread. It must return once nbp_sleeper_sleep returns false. */
void nbp_sleeper_init(nbp_sleeper *sleeper, void (*run)(void *context), void *context);

/* After nbp_sleeper_end. A forked child must not call it on the parent's sleeper. */
void nbp_sleeper_free(nbp_sleeper *sleeper);

/* Starts a thread, unless there is one. False when the system gives none. */
bool nbp_sleeper_start(nbp_sleeper *sleeper);

/* For `run`: sleeps until it is woken or until `until_ns`, which is on CLOCK_MONOTONIC or is
 * NBP_WHEN_WOKEN. Returns false when the thread is to end. */
bool nbp_sleeper_sleep(nbp_sleeper *sleeper, int64_t until_ns);

/* Cuts the present sleep short, or else the next one, even if that is a later thread's. */
void nbp_sleeper_wake(nbp_sleeper *sleeper);

/* Returns once `run` has. Does nothing without a thread. */
void nbp_sleeper_end(nbp_sleeper *sleeper);

/* The same, but it also waits until Linux no longer counts the thread, which is a little later.
 * Python goes by that count when it warns of a fork in a process with several threads. */
void nbp_sleeper_end_fully(nbp_sleeper *sleeper);

#endif
