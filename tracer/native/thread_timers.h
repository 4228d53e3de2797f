/* A timer on the processor clock of each of the process's threads, whoever started it.
 *
 * Such a timer runs only while its thread computes, so a thread that waits gets no signal. One
 * thread at a time; no GIL. Set the first two members and zero the rest. */
#ifndef NBP_TRACER_NATIVE_THREAD_TIMERS_H
#define NBP_TRACER_NATIVE_THREAD_TIMERS_H

#include "base/array.h"
#include "base/map.h"
#include "tracer/native/captures.h"

typedef struct {
    int timer;
    bool has_timer;
    uint64_t last_census;
    int64_t next_try_cpu_ns; /* for one without a timer */
    int64_t cpu_ns;          /* of its thread, at that census */
} nbp_thread_timer;

typedef struct {
    nbp_captures *captures;
    int64_t period_ns;

    int signal;
    uint64_t censuses;
    NBP_ARRAY(nbp_thread_timer) all; /* in step with nbp_captures_threads */
    nbp_map by_id;                   /* to a position plus one */
    bool has_had_timer;
    int refusal; /* the errno of the latest timer that could not be made */
} nbp_thread_timers;

/* Lists the threads, and forgets those that have ended. Time counts from the first call. If the
 * program has taken the signal, it moves to another. Returns false when no signal is free. */
bool nbp_thread_timers_update(nbp_thread_timers *timers);

/* Gives a timer to the threads that the latest update found. Its first sample may come at once. */
void nbp_thread_timers_start(nbp_thread_timers *timers);

/* NULL for a thread that the latest update did not find. */
nbp_timed_thread *nbp_thread_timers_find(const nbp_thread_timers *timers, long id);

/* No later sample stands for processor time from before now. */
void nbp_thread_timers_count_from_now(const nbp_thread_timers *timers);

/* Deletes the timers, and frees the tables. */
void nbp_thread_timers_stop(nbp_thread_timers *timers);

#endif
