/* A hash map from a 64-bit key to a 64-bit value. A zeroed one is empty.
 *
 * No lock and no GIL. */
#ifndef NBP_BASE_MAP_H
#define NBP_BASE_MAP_H

#include "base/arena.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    uint64_t value; /* 0 marks a free slot, so 0 cannot be stored */
} nbp_map_slot;

typedef struct {
    nbp_map_slot *slots;
    size_t count, capacity; /* the capacity is a power of two */
    nbp_arena *arena;       /* where it grows; NULL for malloc */
} nbp_map;

/* The slot that holds `key`, or the free one where it belongs. The map must not be empty. */
static inline nbp_map_slot *nbp_map_find(const nbp_map *map, uint64_t key) {
    uint64_t mixed = (key ^ (key >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
    for (size_t at = mixed >> 32;; at++) {
        nbp_map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (slot->key == key || !slot->value) {
            return slot;
        }
    }
}

/* Returns 0 for a missing key. */
static inline uint64_t nbp_map_get(const nbp_map *map, uint64_t key) {
    return map->count ? nbp_map_find(map, key)->value : 0;
}

static inline uint64_t nbp_map_pair(uint32_t high, uint32_t low) {
    return high * (UINT64_C(1) << 32) | low;
}

/* Folds one more word into a key that is made of several. */
static inline uint64_t nbp_map_mix(uint64_t key, uint64_t word) {
    key = (key ^ key >> 29) * UINT64_C(0xbf58476d1ce4e5b9) + word;
    return (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Adds or replaces. Returns false when memory runs out. */
bool nbp_map_put(nbp_map *map, uint64_t key, uint64_t value);

/* Returns the value that it had, or 0. It may move other entries. */
uint64_t nbp_map_remove(nbp_map *map, uint64_t key);

/* Empties it, and keeps its memory. */
void nbp_map_clear(nbp_map *map);
void nbp_map_free(nbp_map *map);

#endif
