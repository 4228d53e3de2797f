/* An array whose items are also found by a key, through a map from that to their position plus one.
 */
#ifndef NBP_BASE_KEYED_H
#define NBP_BASE_KEYED_H

#include "base/array.h"
#include "base/map.h"

static inline void *nbp_keyed_find(nbp_array *items, size_t item_bytes, nbp_map *by_key,
                                   uint64_t key) {
    uint64_t found = nbp_map_get(by_key, key);
    if (found) {
        return (char *)items->items + (found - 1) * item_bytes;
    }
    void *item = nbp_array_append(items, item_bytes);
    if (item && !nbp_map_put(by_key, key, items->count)) {
        items->count--;
        return NULL;
    }
    return item;
}

/* The item for `key`, zeroed when it is new. NULL when memory runs out. */
#define nbp_keyed_item(array, by_key, key)                                                         \
    ((__typeof__((array)->items))nbp_keyed_find((nbp_array *)(array), sizeof *(array)->items,      \
                                                by_key, key))

#endif
