/* A thread that does a job in turns, and sleeps in between. It receives no signal.
 *
 * Any thread. A turn may wait for the GIL, so call these without it, unless one says otherwise. */
#ifndef NBP_TRACER_RECORDING_BACKGROUND_H
#define NBP_TRACER_RECORDING_BACKGROUND_H

#include "base/pthreads.h"

/* Returns the time of the next turn, on CLOCK_MONOTONIC, or NBP_WHEN_WOKEN. */
typedef int64_t nbp_turn_function(void *context);

typedef struct {
    const char *name; /* a literal, for the thread */
    nbp_turn_function *turn;
    void (*enter)(void *context); /* first thing on each new thread; may be NULL */
    void *context;
    int64_t first_ns;
    bool outlasts_forks; /* in a process that has other threads anyway */
} nbp_job;

typedef struct nbp_background nbp_background;

/* NULL when the system gives no thread. */
nbp_background *nbp_background_start(nbp_job job);

/* Asks for a turn now, or right after the one that is under way. The GIL may be held. */
void nbp_background_wake(nbp_background *background);

/* Whether the caller is inside one of its turns, and so must not stop it. Accepts NULL. */
bool nbp_background_is_caller(const nbp_background *background);

/* Returns after the last turn. Accepts NULL, and in a forked child the parent's. */
void nbp_background_stop(nbp_background **background);

/* Python warns of a fork in a process with several threads, so ours end before it. The first may be
 * called with the GIL, and says whether the other two have anything to do. */
bool nbp_backgrounds_exist(void);
void nbp_backgrounds_pause(void);
void nbp_backgrounds_resume(void);

/* In a forked child. It takes no lock. */
void nbp_backgrounds_after_fork(void);

#endif
