/* The live blocks that are tracked, by address. Its pages come straight from the system, and follow
 * the number of blocks both up and down.
 *
 * No lock and no GIL. It never calls malloc. A zeroed one with `most` set is empty. */
#ifndef NBP_TRACER_MEMORY_BLOCKS_H
#define NBP_TRACER_MEMORY_BLOCKS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uintptr_t address;     /* 0 marks a free slot */
    int64_t size_bytes;    /* what its site holds; for a sample, all that it stands for */
    int64_t earlier_bytes; /* of a block that was resized: its size before the profile */
    uint32_t holder;       /* the index of that site, in holdings.h */
    bool is_sample;
} nbp_block;

typedef struct {
    nbp_block *slots;
    size_t count, capacity, most;
} nbp_blocks;

/* The address must not be there yet. False at `most` blocks, and when memory runs out. */
bool nbp_blocks_add(nbp_blocks *blocks, nbp_block block);

/* Moves the block into `taken`. False if there is none at this address. */
bool nbp_blocks_take(nbp_blocks *blocks, uintptr_t address, nbp_block *taken);

void nbp_blocks_free(nbp_blocks *blocks);

#endif
