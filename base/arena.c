#include "base/arena.h"

#include "base/shortage.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    LEAST_CHUNK_BYTES = 256 * 1024 /* pages that are never touched cost nothing */
};

struct nbp_arena_chunk {
    nbp_arena_chunk *older;
    size_t size_bytes, used_bytes; /* both count this header */
};

static size_t aligned(size_t size_bytes) {
    return (size_bytes + alignof(max_align_t) - 1) & -alignof(max_align_t);
}

static nbp_arena_chunk *add_chunk(nbp_arena *arena, size_t room_bytes) {
    size_t header_bytes = aligned(sizeof(nbp_arena_chunk));
    size_t size_bytes = header_bytes + room_bytes + LEAST_CHUNK_BYTES;
    if (arena->most_bytes && arena->size_bytes + size_bytes > arena->most_bytes) {
        arena->is_full = true;
        return NULL;
    }
    nbp_arena_chunk *chunk =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk == MAP_FAILED) {
        return nbp_allocated(NULL);
    }
    *chunk = (nbp_arena_chunk){arena->newest, size_bytes, header_bytes};
    arena->size_bytes += size_bytes;
    return arena->newest = chunk;
}

void *nbp_arena_allocate(nbp_arena *arena, size_t count, size_t item_bytes) {
    if (!arena) {
        return nbp_allocated(calloc(count, item_bytes));
    }
    size_t size_bytes;
    if (__builtin_mul_overflow(count, item_bytes, &size_bytes) || size_bytes > PTRDIFF_MAX) {
        return nbp_allocated(NULL);
    }
    size_bytes = aligned(size_bytes);
    nbp_arena_chunk *chunk = arena->newest;
    if ((!chunk || chunk->size_bytes - chunk->used_bytes < size_bytes) &&
        !(chunk = add_chunk(arena, size_bytes))) {
        return NULL;
    }
    chunk->used_bytes += size_bytes;
    return (char *)chunk + chunk->used_bytes - size_bytes;
}

void nbp_arena_release(nbp_arena *arena, void *block) {
    if (!arena) {
        free(block);
    }
}

void nbp_arena_free(nbp_arena *arena) {
    while (arena->newest) {
        nbp_arena_chunk *chunk = arena->newest;
        arena->newest = chunk->older;
        arena->size_bytes -= chunk->size_bytes;
        munmap(chunk, chunk->size_bytes);
    }
}
