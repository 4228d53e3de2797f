#include "tracer/memory/blocks.h"

#include <sys/mman.h>

enum {
    LEAST_CAPACITY = 4096
};

static size_t home_of(const nbp_blocks *blocks, uintptr_t address) {
    return (address * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (blocks->capacity - 1);
}

/* The slot that holds `address`, or the free one where it belongs. */
static size_t find(const nbp_blocks *blocks, uintptr_t address) {
    size_t at = home_of(blocks, address);
    while (blocks->slots[at].address && blocks->slots[at].address != address) {
        at = (at + 1) & (blocks->capacity - 1);
    }
    return at;
}

static bool resize(nbp_blocks *blocks, size_t capacity) {
    nbp_blocks resized = {.count = blocks->count, .capacity = capacity, .most = blocks->most};
    resized.slots = mmap(NULL, capacity * sizeof *resized.slots, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (resized.slots == MAP_FAILED) {
        return false;
    }
    for (size_t at = 0; at < blocks->capacity; at++) {
        if (blocks->slots[at].address) {
            resized.slots[find(&resized, blocks->slots[at].address)] = blocks->slots[at];
        }
    }
    nbp_blocks_free(blocks);
    *blocks = resized;
    return true;
}

bool nbp_blocks_add(nbp_blocks *blocks, nbp_block block) {
    if (blocks->count >= blocks->most ||
        (blocks->count * 2 >= blocks->capacity &&
         !resize(blocks, blocks->capacity ? blocks->capacity * 2 : LEAST_CAPACITY))) {
        return false;
    }
    blocks->slots[find(blocks, block.address)] = block;
    blocks->count++;
    return true;
}

bool nbp_blocks_take(nbp_blocks *blocks, uintptr_t address, nbp_block *taken) {
    size_t hole = blocks->count ? find(blocks, address) : 0, mask = blocks->capacity - 1;
    if (!blocks->count || !blocks->slots[hole].address) {
        return false;
    }
    *taken = blocks->slots[hole];
    /* A search stops at a free slot, so each later block that passed this one moves back. */
    for (size_t at = (hole + 1) & mask; blocks->slots[at].address; at = (at + 1) & mask) {
        if (((at - home_of(blocks, blocks->slots[at].address)) & mask) >= ((at - hole) & mask)) {
            blocks->slots[hole] = blocks->slots[at];
            hole = at;
        }
    }
    blocks->slots[hole].address = 0;
    if (--blocks->count * 16 < blocks->capacity && blocks->capacity > LEAST_CAPACITY) {
        resize(blocks, blocks->capacity / 2);
    }
    return true;
}

void nbp_blocks_free(nbp_blocks *blocks) {
    if (blocks->slots) {
        munmap(blocks->slots, blocks->capacity * sizeof *blocks->slots);
    }
    *blocks = (nbp_blocks){.most = blocks->most};
}
