/* Whether a thread is computing or waiting at the moment of a sample, and for what.
 *
 * Its processor time settles the two usual cases with one system call: it computed all the time
 * since the last sample, or not at all. Only otherwise is /proc read, which can be slow: hold no
 * lock. On the sampler's thread. */
#ifndef NBP_TRACER_SAMPLING_ACTIVITY_H
#define NBP_TRACER_SAMPLING_ACTIVITY_H

#include "tracer/linux/thread_status.h"

typedef enum {
    NBP_COMPUTES, /* or would, if it had a core */
    NBP_WAITS_FOR_GIL,
    NBP_WAITS_FOR_LOCK, /* which only another thread can release */
    NBP_WAITS_FOR_LOCK_OR_TIMEOUT,
    NBP_WAITS_OTHERWISE, /* a sleep or a read */
} nbp_activity;

/* Memory that holds the GIL, and no lock of a program's. */
typedef struct {
    uintptr_t start, size_bytes;
} nbp_gil_range;

typedef enum {
    NBP_GIL_IS_ITS_OWN,
    NBP_GIL_IS_ANOTHERS, /* or that cannot be read */
    NBP_GIL_IS_FREE,
} nbp_gil_state;

/* One thread's. It starts zeroed, but for the id. */
typedef struct {
    long thread_id;
    nbp_activity activity;
    double core_share; /* while it computes: how much of that time it has a core */
    int64_t cpu_ns, checked_ns,
        used_ns;            /* its processor time; when that was read; its latest increase */
    int64_t interval_ns;    /* in which it had that increase; 0 at the first reading */
    int64_t unexplained_ns; /* processor time that it used, less what its samples were given */
    nbp_activity last_wait;
    int free_runs;                /* see `note_free_run` */
    bool sleeps, waits_for_child; /* of that wait */
    uint32_t recent_waits;        /* one bit for each of its latest samples */
} nbp_thread_activity;

/* Reads its processor time. Returns false once the thread has ended. */
bool nbp_activity_read_clock(nbp_thread_activity *thread, int64_t now_ns);

/* Whether it has not run between the last two readings, and so still has the same stack. */
static inline bool nbp_activity_stood_still(const nbp_thread_activity *thread) {
    return thread->interval_ns && !thread->used_ns;
}

/* Brings `activity` and `core_share` up to date, after a reading. */
void nbp_activity_classify(nbp_thread_activity *thread, nbp_gil_range gil, nbp_gil_state state);

#endif
