#include "tracer/linux/futex.h"

#include "tracer/linux/proc.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

static bool is_on_a_processor(long thread_id) {
    /* What pthread_getcpuclockid gives, which needs a pthread_t that is still valid. */
    clockid_t clock = (clockid_t)(~(unsigned long)thread_id << 3 | 6);
    struct timespec first, second;
    return clock_gettime(clock, &first) == 0 && clock_gettime(clock, &second) == 0 &&
           first.tv_nsec != second.tv_nsec;
}

nbp_futex_wait nbp_futex_wait_of(long thread_id) {
    enum {
        ADDRESS,
        OPERATION,
        VALUE,
        TIMEOUT,
        ARGUMENT_COUNT
    };
    char text[128], *at;
    nbp_proc_read(text, sizeof text, "/proc/self/task/%ld/syscall", thread_id);
    if (strtol(text, &at, 10) != SYS_futex) {
        return (nbp_futex_wait){.is_queued = strcmp(text, "running\n") == 0 &&
                                             !is_on_a_processor(thread_id)};
    }
    uintptr_t arguments[ARGUMENT_COUNT];
    for (int each = 0; each < ARGUMENT_COUNT; each++) {
        arguments[each] = strtoull(at, &at, 16);
    }
    return (nbp_futex_wait){.address = arguments[ADDRESS],
                            .has_timeout = arguments[TIMEOUT],
                            .is_private = arguments[OPERATION] & FUTEX_PRIVATE_FLAG};
}
