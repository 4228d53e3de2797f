#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

void nbp_prefer_large_pages(char *bytes, size_t size_bytes) {
    enum {
        LEAST_BYTES = 8 << 20
    };
    if (size_bytes >= LEAST_BYTES) {
        size_t before_bytes = (uintptr_t)bytes % (size_t)sysconf(_SC_PAGESIZE);
        madvise(bytes - before_bytes, before_bytes + size_bytes, MADV_HUGEPAGE);
    }
}
