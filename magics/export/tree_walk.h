/* Walks a tree that is given by each node's parent, depth first and without recursion, in time
 * that grows with its size and not with its depth. No GIL. */
#ifndef NBP_MAGICS_EXPORT_TREE_WALK_H
#define NBP_MAGICS_EXPORT_TREE_WALK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t count;
    int64_t (*parent_of)(void *context, size_t node); /* negative for a root */
    void (*enter)(void *context, size_t node);        /* before its children */
    void (*leave)(void *context, size_t node);        /* after them */
} nbp_tree_walk;

/* Siblings are visited in order. Returns false when memory runs out. */
bool nbp_walk_tree(nbp_tree_walk walk, void *context);

#endif
