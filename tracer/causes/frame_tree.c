#include "tracer/causes/frame_tree.h"

enum {
    MOST_FRAMES = 1 << 16,
    MOST_DEPTH = 128, /* below it, frames hang side by side */
};

static bool is_same(const nbp_own_frame *one, const nbp_own_frame *other) {
    return one->row == other->row && one->function == other->function &&
           one->column == other->column && one->end_column == other->end_column &&
           one->callee == other->callee;
}

static uint64_t key_of(const nbp_own_frame *frame) {
    uint64_t key = nbp_map_mix(nbp_map_pair(frame->parent, frame->row), (uintptr_t)frame->function);
    key = nbp_map_mix(key, nbp_map_pair((uint32_t)frame->column, (uint32_t)frame->end_column));
    return nbp_map_mix(nbp_map_mix(key, (uintptr_t)frame->callee), (uintptr_t)frame->callee_file);
}

uint32_t nbp_frame_tree_add(nbp_frame_tree *tree, nbp_own_frame frame) {
    uint64_t key = key_of(&frame), found = nbp_map_get(&tree->index, key);
    if (found) {
        return (uint32_t)found;
    }
    size_t depth = 0;
    for (uint32_t above = frame.parent; above; above = tree->all.items[above - 1].parent, depth++) {
        if (is_same(&tree->all.items[above - 1], &frame)) {
            return above;
        }
    }
    if (depth >= MOST_DEPTH) {
        frame.parent = tree->all.items[frame.parent - 1].parent;
        return nbp_frame_tree_add(tree, frame);
    }
    nbp_own_frame *added = tree->all.count < MOST_FRAMES ? nbp_array_push(&tree->all) : NULL;
    if (!added) {
        tree->is_full = true;
        return frame.parent;
    }
    *added = frame;
    nbp_map_put(&tree->index, key, tree->all.count);
    return (uint32_t)tree->all.count;
}

uint32_t nbp_frame_tree_graft(nbp_frame_tree *tree, uint32_t frame, uint32_t parent) {
    if (!frame || !parent) {
        return frame ? frame : parent;
    }
    nbp_own_frame moved = tree->all.items[frame - 1];
    moved.parent = nbp_frame_tree_graft(tree, moved.parent, parent);
    return nbp_frame_tree_add(tree, moved);
}
