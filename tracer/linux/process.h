/* What Linux says of another process. Any thread, no GIL. Follows proc_pid_stat(5). */
#ifndef NBP_TRACER_LINUX_PROCESS_H
#define NBP_TRACER_LINUX_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int parent_id;
    bool is_runnable; /* its main thread is */
    bool has_ended;   /* and waits to be reaped */
    bool is_fork;     /* it has not called exec since it was forked */
    long thread_count;
    uint64_t start_time;    /* tells it from a later process with the same id */
    uint64_t stack_address; /* kept by a fork, and drawn anew by exec */
    uint64_t program;       /* a hash, which exec changes */
    int64_t resident_bytes;
    int64_t reaped_cpu_ns; /* of its descendants */
} nbp_process_status;

/* The `start_time` of a process that began so long ago. It counts in steps of about 10 ms. */
uint64_t nbp_process_start_time(int64_t ago_ns);

/* False once it is gone. */
bool nbp_process_read(int process_id, nbp_process_status *status);

/* Of all its threads, since it began. Negative once it is gone. */
int64_t nbp_process_used_ns(int process_id);

/* The most that it has had resident since its last exec. 0 where that is not known. */
int64_t nbp_process_peak_bytes(int process_id);

typedef enum {
    NBP_SLEEP_UNKNOWN, /* also for a while after it fell asleep, until it leaves the run queue */
    NBP_SLEEP_FOR_PROCESS, /* until a child ends, or until a pipe has data or room */
    NBP_SLEEP_OTHER,
} nbp_sleep;

/* Why its main thread sleeps. Follows proc_pid_wchan(5). */
nbp_sleep nbp_process_sleep(int process_id);

/* Its arguments with spaces between them, as far as they fit. They need not be UTF-8. */
void nbp_process_command(int process_id, char *text, size_t size_bytes);

#endif
