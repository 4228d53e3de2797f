#include "base/map.h"

#include <assert.h>
#include <string.h>

static bool grow(nbp_map *map) {
    nbp_map larger = {.count = map->count,
                      .capacity = map->capacity ? map->capacity * 2 : 16,
                      .arena = map->arena};
    larger.slots = nbp_arena_allocate(map->arena, larger.capacity, sizeof *larger.slots);
    if (!larger.slots) {
        return false;
    }
    for (size_t at = 0; at < map->capacity; at++) {
        if (map->slots[at].value) {
            *nbp_map_find(&larger, map->slots[at].key) = map->slots[at];
        }
    }
    nbp_arena_release(map->arena, map->slots);
    *map = larger;
    return true;
}

bool nbp_map_put(nbp_map *map, uint64_t key, uint64_t value) {
    assert(value);
    if (map->count * 2 >= map->capacity && !grow(map)) {
        return false;
    }
    nbp_map_slot *slot = nbp_map_find(map, key);
    map->count += !slot->value;
    *slot = (nbp_map_slot){key, value};
    return true;
}

void nbp_map_clear(nbp_map *map) {
    if (map->count) {
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    }
    map->count = 0;
}

uint64_t nbp_map_remove(nbp_map *map, uint64_t key) {
    uint64_t value = nbp_map_get(map, key);
    if (!value) {
        return 0;
    }
    nbp_map_slot *slot = nbp_map_find(map, key);
    slot->value = 0;
    map->count--;
    /* A search stops at a free slot, so the entries that follow this one are put in again. */
    size_t mask = map->capacity - 1;
    for (size_t at = (size_t)(slot - map->slots) + 1; map->slots[at & mask].value; at++) {
        nbp_map_slot moved = map->slots[at & mask];
        map->slots[at & mask] = (nbp_map_slot){0};
        *nbp_map_find(map, moved.key) = moved;
    }
    return value;
}

void nbp_map_free(nbp_map *map) {
    nbp_arena_release(map->arena, map->slots);
    *map = (nbp_map){.arena = map->arena};
}
