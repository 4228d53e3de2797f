/* Address space that is held back during a recording, so that a report can follow a MemoryError.
 * Its pages are never touched. There is one for the process.
 *
 * Any thread, no GIL. errno is kept. */
#ifndef NBP_TRACER_MEMORY_RESERVE_H
#define NBP_TRACER_MEMORY_RESERVE_H

#include <stddef.h>

enum {
    NBP_RESERVE_BYTES = 32 << 20
};

/* `step_bytes` is how much the program's allocator maps at once, which is held back as well. */
void nbp_reserve_take(size_t step_bytes);

/* Does nothing if it is not held. */
void nbp_reserve_release(void);

/* After each allocation. When so little cannot be had, the program will need the reserve to raise
 * its error. */
static inline void nbp_reserve_release_if_failed(const void *block, size_t size_bytes) {
    if (__builtin_expect(!block, 0) && size_bytes && size_bytes < NBP_RESERVE_BYTES) {
        nbp_reserve_release();
    }
}

#endif
