#include "tracer/linux/futex.h"

#include "tracer/linux/proc.h"
#include "tracer/linux/thread_status.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

static bool is_on_a_processor(long thread_id) {
    int64_t first_ns = nbp_thread_status_cpu_ns(thread_id);
    return first_ns >= 0 && nbp_thread_status_cpu_ns(thread_id) > first_ns;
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
    long call = strtol(text, &at, 10);
    if (call != SYS_futex) {
        return (nbp_futex_wait){.is_queued =
                                    strcmp(text, "running\n") == 0 && !is_on_a_processor(thread_id),
                                .is_sleep = call == SYS_clock_nanosleep || call == SYS_nanosleep,
                                .is_for_child = call == SYS_wait4 || call == SYS_waitid};
    }
    uintptr_t arguments[ARGUMENT_COUNT];
    for (int each = 0; each < ARGUMENT_COUNT; each++) {
        arguments[each] = strtoull(at, &at, 16);
    }
    return (nbp_futex_wait){.address = arguments[ADDRESS],
                            .has_timeout = arguments[TIMEOUT],
                            .is_private = arguments[OPERATION] & FUTEX_PRIVATE_FLAG};
}
