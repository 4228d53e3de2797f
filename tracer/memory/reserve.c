#include "tracer/memory/reserve.h"

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>

static _Atomic(void *) reserve;

void nbp_reserve_take(void) {
    nbp_reserve_release();
    void *taken = mmap(NULL, NBP_RESERVE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    reserve = taken == MAP_FAILED ? NULL : taken;
}

void nbp_reserve_release(void) {
    void *taken = atomic_exchange(&reserve, NULL);
    if (taken) {
        int saved_errno = errno;
        munmap(taken, NBP_RESERVE_BYTES);
        errno = saved_errno;
    }
}
