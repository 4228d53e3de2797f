#include "base/array.h"

#include "base/pages.h"
#include "base/shortage.h"

#include <stdlib.h>
#include <string.h>

static bool move_items(nbp_array *array, size_t capacity, size_t item_bytes) {
    void *items = array->arena ? nbp_arena_allocate(array->arena, capacity, item_bytes)
                               : nbp_allocated(reallocarray(array->items, capacity, item_bytes));
    if (!items) {
        return false;
    }
    if (array->arena && array->count) {
        memcpy(items, array->items, array->count * item_bytes);
    }
    array->items = items;
    array->capacity = capacity;
    return true;
}

void *nbp_array_append(nbp_array *array, size_t item_bytes) {
    if (array->count == array->capacity &&
        !move_items(array, array->capacity ? array->capacity * 2 : 8, item_bytes)) {
        return NULL;
    }
    return memset((char *)array->items + array->count++ * item_bytes, 0, item_bytes);
}

bool nbp_array_clone_items(nbp_array *array, size_t item_bytes, nbp_arena *arena) {
    array->arena = arena;
    return move_items(array, array->count, item_bytes);
}

void nbp_array_release(nbp_array *array) {
    if (!array->arena) {
        nbp_return_pages(array->items);
        free(array->items);
    }
    *array = (nbp_array){.arena = array->arena};
}
