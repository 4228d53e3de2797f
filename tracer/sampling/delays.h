/* How long other threads' probes have held a thread up.
 *
 * Probes hold the GIL. So they delay a thread that waits for the GIL, or for a lock that the probed
 * thread will release, but not one that sleeps, reads or computes without the GIL. The sampler
 * sees which it is, and the thread takes the delay off its clock when it meets its next probe.
 *
 * Under nbp_threads_lock, except where a comment says otherwise. */
#ifndef NBP_TRACER_SAMPLING_DELAYS_H
#define NBP_TRACER_SAMPLING_DELAYS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    NBP_WAIT_UNSEEN,
    NBP_WAIT_GIL,
    NBP_WAIT_LOCK, /* with no timeout, so that only another thread can end it */
    NBP_WAIT_OTHER,
} nbp_wait;

/* One thread's. */
typedef struct {
    int64_t ticks;                   /* the delay so far, which is part of its probe_ticks */
    int64_t own_ticks, others_ticks; /* the probes' cost, as of the last settlement */
    int64_t seen_ticks, lock_ticks, gil_ticks; /* of the samples since then */
    double lock_share, gil_share;              /* of the last samples that there were */
    double owed_ticks;
    int64_t left_ticks;   /* when another thread's probe first followed its own */
    int64_t switch_ticks; /* the watch's, once it has seen this thread */
    size_t rivals;        /* the other threads that may want the GIL, as of then */
    nbp_wait wait;
} nbp_delay;

/* Takes the cost so far of this thread's probes and of all others'. Returns the further delay. */
int64_t nbp_delay_settle(nbp_delay *delay, int64_t own_ticks, int64_t others_ticks,
                         int64_t now_ticks);

enum {
    NBP_MOST_NEW_THREADS = 16
};

typedef struct {
    uintptr_t gil_start, gil_size_bytes; /* memory that holds the GIL, and no lock of a program's */
    int64_t switch_ticks;                /* how long a thread may keep the GIL from another */
    /* Gives the ids of threads that began during the recording, and returns how many. */
    size_t (*list_new_threads)(void *context, long ids[NBP_MOST_NEW_THREADS]);
    void *context;
    size_t turn;
    bool untraced_is_busy; /* such a thread that is in no recorded code */
} nbp_delay_watch;

/* On the sampler's thread, without the lock. It looks at one thread each time, and only while
 * another runs hot code. */
void nbp_delays_sample(nbp_delay_watch *watch, int64_t weight_ticks);

#endif
