/* A growable array of any type. A zeroed one is empty, and grows with malloc. Set `arena` on an
 * empty one to make it grow there instead.
 *
 * No lock and no GIL. A push may move the items. */
#ifndef NBP_BASE_ARRAY_H
#define NBP_BASE_ARRAY_H

#include "base/arena.h"

#include <stdbool.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses. */
#define NBP_ARRAY(type)                                                                            \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
        nbp_arena *arena;                                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* What every NBP_ARRAY looks like, for code that does not know the item's type. */
typedef struct __attribute__((may_alias)) {
    void *items;
    size_t count, capacity;
    nbp_arena *arena;
} nbp_array;

/* Appends a zeroed item and returns it, or NULL when memory runs out. */
void *nbp_array_append(nbp_array *array, size_t item_bytes);
void nbp_array_release(nbp_array *array);

/* For an array that was copied by assignment, and so shares its items with the original: gives it
 * items of its own, in `arena`. Returns false when memory runs out. */
bool nbp_array_clone_items(nbp_array *array, size_t item_bytes, nbp_arena *arena);

#define nbp_array_push(array)                                                                      \
    ((__typeof__((array)->items))nbp_array_append((nbp_array *)(array), sizeof *(array)->items))
#define nbp_array_unshare(array, arena)                                                            \
    nbp_array_clone_items((nbp_array *)(array), sizeof *(array)->items, arena)
#define nbp_array_free(array) nbp_array_release((nbp_array *)(array))

#define NBP_COUNT(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))

#endif
