/* Memory that never comes from malloc, for code that may run inside an allocator.
 *
 * An arena takes pages straight from the system, and gives them all back at once. So a block stays
 * readable after its container has outgrown it. No lock and no GIL. A zeroed one is empty. */
#ifndef NBP_BASE_ARENA_H
#define NBP_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

typedef struct nbp_arena_chunk nbp_arena_chunk;

typedef struct {
    nbp_arena_chunk *newest;
    size_t size_bytes;
    size_t most_bytes; /* past which it refuses, and sets `is_full`; 0 for no limit */
    bool is_full;
} nbp_arena;

/* Zeroed memory for `count` items. A NULL `arena` stands for calloc. NULL when memory runs out. */
void *nbp_arena_allocate(nbp_arena *arena, size_t count, size_t item_bytes);

/* Frees a block of the NULL arena. Any other arena keeps it until nbp_arena_free. */
void nbp_arena_release(nbp_arena *arena, void *block);

void nbp_arena_free(nbp_arena *arena);

#endif
