#include "base/array.h"

#include "base/pages.h"
#include "base/shortage.h"

#include <stdlib.h>
#include <string.h>

/* glibc may hand out a small block from another thread's arena, and realloc stays in that arena.
 * Large arrays would so fill every arena in turn, and each keeps its pages. So an array that
 * outgrows the small sizes is moved, once, to the arena of the thread that fills it. */
static void *grow(const nbp_array *array, size_t capacity, size_t item_bytes) {
    enum {
        SMALL_BYTES = 2048
    };
    size_t size_bytes = array->count * item_bytes;
    if (size_bytes > SMALL_BYTES || size_bytes <= SMALL_BYTES / 2) {
        return reallocarray(array->items, capacity, item_bytes);
    }
    void *items = malloc(capacity * item_bytes);
    if (items) {
        memcpy(items, array->items, size_bytes);
        free(array->items);
    }
    return items;
}

void *nbp_array_append(nbp_array *array, size_t item_bytes) {
    if (array->count == array->capacity) {
        size_t capacity = array->capacity ? array->capacity * 2 : 8;
        void *items = nbp_allocated(grow(array, capacity, item_bytes));
        if (!items) {
            return NULL;
        }
        array->items = items;
        array->capacity = capacity;
    }
    return memset((char *)array->items + array->count++ * item_bytes, 0, item_bytes);
}

void nbp_array_release(nbp_array *array) {
    nbp_return_pages(array->items);
    free(array->items);
    *array = (nbp_array){0};
}
