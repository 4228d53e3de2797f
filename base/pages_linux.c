#include "base/pages.h"

#include <malloc.h>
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

void nbp_return_pages(char *block) {
    enum {
        LEAST_BYTES = 128 * 1024
    };
    size_t size_bytes = malloc_usable_size(block);
    if (size_bytes >= LEAST_BYTES) {
        size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
        size_t head_bytes = -(uintptr_t)block % page_bytes;
        size_t whole_pages = (size_bytes - head_bytes) / page_bytes;
        madvise(block + head_bytes, whole_pages * page_bytes, MADV_DONTNEED);
    }
}
