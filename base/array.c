#include "base/array.h"

#include "base/pages.h"
#include "base/shortage.h"

#include <stdlib.h>
#include <string.h>

void *nbp_array_append(nbp_array *array, size_t item_bytes) {
    if (array->count == array->capacity) {
        size_t capacity = array->capacity ? array->capacity * 2 : 8;
        void *items = nbp_allocated(reallocarray(array->items, capacity, item_bytes));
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
