#include "tracer/memory/reserve.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>

static _Atomic(void *) reserve;
static atomic_size_t reserve_bytes;

static bool take(size_t size_bytes) {
    void *taken = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    reserve_bytes = size_bytes;
    reserve = taken == MAP_FAILED ? NULL : taken;
    return taken != MAP_FAILED;
}

void nbp_reserve_take(size_t step_bytes) {
    nbp_reserve_release();
    if (!take(NBP_RESERVE_BYTES + step_bytes) && step_bytes) {
        take(NBP_RESERVE_BYTES);
    }
}

void nbp_reserve_release(void) {
    void *taken = atomic_exchange(&reserve, NULL);
    if (taken) {
        int saved_errno = errno;
        munmap(taken, reserve_bytes);
        errno = saved_errno;
    }
}
