#include "tracer/linux/futex.h"

#include "tracer/linux/proc.h"

#include <stdlib.h>
#include <sys/syscall.h>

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
        return (nbp_futex_wait){0};
    }
    uintptr_t arguments[ARGUMENT_COUNT];
    for (int each = 0; each < ARGUMENT_COUNT; each++) {
        arguments[each] = strtoull(at, &at, 16);
    }
    return (nbp_futex_wait){arguments[ADDRESS], arguments[TIMEOUT]};
}
