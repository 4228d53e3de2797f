/* Whether another thread of this process is blocked in futex(2), as for any lock. Any thread, no
 * GIL. It reads /proc/self/task/ID/syscall, which can take a scheduler's tick: hold no lock. */
#ifndef NBP_TRACER_LINUX_FUTEX_H
#define NBP_TRACER_LINUX_FUTEX_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uintptr_t address; /* 0: the thread does something else, or the system does not say */
    bool has_timeout;
    bool is_private; /* no other process can end it */
    bool is_queued;  /* it is ready to run and has no processor, so what it does cannot be told */
    bool is_sleep, is_for_child; /* instead of a futex: it is in a plain sleep, or in wait(2) */
} nbp_futex_wait;

nbp_futex_wait nbp_futex_wait_of(long thread_id);

#endif
