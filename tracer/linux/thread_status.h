/* What Linux says of another thread of this process. Any thread, no GIL. */
#ifndef NBP_TRACER_LINUX_THREAD_STATUS_H
#define NBP_TRACER_LINUX_THREAD_STATUS_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* The clock of its processor time. */
clockid_t nbp_thread_status_clock(long thread_id);

/* The processor time that it has used. Negative once it has ended. */
int64_t nbp_thread_status_cpu_ns(long thread_id);

typedef enum {
    NBP_STATE_UNKNOWN,  /* /proc does not say */
    NBP_STATE_RUNNABLE, /* on a core, or waiting for one */
    NBP_STATE_ASLEEP,
} nbp_thread_state;

nbp_thread_state nbp_thread_status_state(long thread_id);

/* The same for a thread of another process. */
nbp_thread_state nbp_thread_status_state_in(int process_id, long thread_id);

/* A runnable thread that `is_wanted` and is none of nbprof's own, or 0. Only the first 256 threads
 * are tried. */
long nbp_thread_status_find_runnable(bool (*is_wanted)(const void *context, long thread_id),
                                     const void *context);

#endif
