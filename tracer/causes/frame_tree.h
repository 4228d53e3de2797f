/* The stacks of own code that samples have seen, as one tree of bounded size.
 *
 * Needs nbp_threads_lock, and no GIL. Zeroed but for its arenas, it is empty. */
#ifndef NBP_TRACER_CAUSES_FRAME_TREE_H
#define NBP_TRACER_CAUSES_FRAME_TREE_H

#include "base/array.h"
#include "base/map.h"

/* The strings belong to whoever added it, and equal ones share an address. */
typedef struct {
    const char *function; /* NULL for the cell's top level */
    const char *callee, *callee_file;
    int32_t column, end_column;
    uint32_t row;    /* as in a chain */
    uint32_t parent; /* 0 for a root */
} nbp_own_frame;

typedef struct {
    NBP_ARRAY(nbp_own_frame) all; /* frame n is item n - 1 */
    nbp_map index;
    bool is_full;
} nbp_frame_tree;

/* The number of `frame`, from 1. That is its parent's when there is no room, and an ancestor's when
 * it recurs: a stack has each frame once. */
uint32_t nbp_frame_tree_add(nbp_frame_tree *tree, nbp_own_frame frame);

/* The stack that ends in `frame`, hung below `parent`. Either may be 0. */
uint32_t nbp_frame_tree_graft(nbp_frame_tree *tree, uint32_t frame, uint32_t parent);

#endif
