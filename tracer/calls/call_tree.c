#include "tracer/calls/call_tree.h"

#include "tracer/recording/thread.h"

#include <string.h>

enum {
    /* Mutual recursion makes paths without end. Past either of these, a recursive call hands its
     * callees to its caller: every function's times stay right, and only the nesting is flattened.
     */
    FOLD_DEPTH = 128,
    FOLD_PATHS = 1 << 15,
    PATH_BITS = 20,
    FUNCTION_BITS = 19,
};

static bool add_path(nbp_call_tree *tree, nbp_call_path filled) {
    while (tree->ticks.count < (tree->paths.count + 1) * 2) {
        if (!nbp_array_push(&tree->ticks)) {
            return false;
        }
    }
    if (tree->locks_paths) {
        nbp_threads_lock();
    }
    nbp_call_path *path = nbp_array_push(&tree->paths);
    if (path) {
        *path = filled;
    }
    if (tree->locks_paths) {
        nbp_threads_unlock();
    }
    return path;
}

bool nbp_call_tree_init(nbp_call_tree *tree, nbp_arena *arena) {
    *tree = (nbp_call_tree){
        .index.arena = arena, .function_index.arena = arena, .names.by_hash.arena = arena};
    tree->functions.arena = tree->paths.arena = tree->ticks.arena = arena;
    nbp_call_tree_add_function(tree, (nbp_function){.name = ""});
    nbp_call_tree_add_function(tree, (nbp_function){.name = "<other functions>"});
    nbp_function cell = {.name = "<cell>", .line = 1, .origin = NBP_ORIGIN_OWN};
    return nbp_call_tree_add_function(tree, cell) == NBP_CELL_FUNCTION &&
           add_path(tree, (nbp_call_path){.nearest_row = NBP_NOWHERE});
}

bool nbp_call_tree_share_paths(nbp_call_tree *tree, nbp_arena *arena) {
    if (tree->paths.arena) {
        return true;
    }
    __typeof__(tree->paths) shared = tree->paths;
    if (!nbp_array_unshare(&shared, arena)) {
        return false;
    }
    nbp_array_free(&tree->paths);
    tree->paths = shared;
    return tree->locks_paths = true;
}

void nbp_call_tree_free(nbp_call_tree *tree) {
    nbp_array_free(&tree->functions);
    nbp_array_free(&tree->paths);
    nbp_array_free(&tree->ticks);
    nbp_map_free(&tree->index);
    nbp_map_free(&tree->function_index);
    nbp_names_free(&tree->names);
}

static const char *file_of(const nbp_function *function) {
    return function->file ? function->file : "";
}

static bool is_same(const nbp_function *one, const nbp_function *other) {
    return one->line == other->line && one->column == other->column &&
           strcmp(one->name, other->name) == 0 && strcmp(file_of(one), file_of(other)) == 0;
}

uint32_t nbp_call_tree_add_function(nbp_call_tree *tree, nbp_function function) {
    uint64_t key = (nbp_names_hash(function.name) * 31 + nbp_names_hash(file_of(&function))) * 31 +
                   nbp_map_pair((uint32_t)function.line, (uint32_t)function.column);
    /* Two functions with one hash take neighbouring keys. */
    for (uint64_t found; (found = nbp_map_get(&tree->function_index, key)); key++) {
        if (is_same(&tree->functions.items[found], &function)) {
            return (uint32_t)found;
        }
    }
    if (tree->functions.count >= NBP_MOST_FUNCTIONS) {
        return NBP_OTHER_FUNCTIONS;
    }
    function.name = nbp_names_keep(&tree->names, function.name);
    function.file = function.file ? nbp_names_keep(&tree->names, function.file) : NULL;
    nbp_function *slot = function.name ? nbp_array_push(&tree->functions) : NULL;
    if (!slot) {
        return NBP_OTHER_FUNCTIONS;
    }
    *slot = function;
    uint32_t index = (uint32_t)tree->functions.count - 1;
    if (index) {
        nbp_map_put(&tree->function_index, key, index);
    }
    return index;
}

static uint64_t key_of(uint32_t parent, uint32_t function, uint32_t line_row) {
    return ((uint64_t)line_row << FUNCTION_BITS | function) << PATH_BITS | parent;
}

static uint32_t grow(nbp_call_tree *tree, uint32_t parent, uint32_t function, uint32_t line_row) {
    uint32_t index = (uint32_t)tree->paths.count, depth = 0;
    nbp_call_path path = {.parent = parent, .function = function, .line_row = line_row};
    if (tree->functions.items[function].has_path) {
        for (uint32_t at = parent; at; at = tree->paths.items[at].parent, depth++) {
            path.is_recursive |= tree->paths.items[at].function == function;
        }
    }
    bool is_folded = path.is_recursive && (depth >= FOLD_DEPTH || index >= FOLD_PATHS);
    path.nearest_row =
        line_row == NBP_NOWHERE && parent ? tree->paths.items[parent].nearest_row : line_row;
    path.adopter = is_folded ? parent : index;
    tree->functions.items[function].has_path = true;
    bool added = add_path(tree, path) &&
                 nbp_map_put(&tree->index, key_of(parent, function, line_row), index);
    return added ? index : 0;
}

/* A function that calls itself has three paths at most: f, f > f, and one for all that is deeper.
 * The second stays apart because pstats counts its calls as that edge's primitive ones. */
static bool ends_in_three(const nbp_call_tree *tree, const nbp_call_path *path) {
    const nbp_call_path *parent = &tree->paths.items[path->parent];
    return parent->function == path->function &&
           tree->paths.items[parent->parent].function == path->function;
}

uint32_t nbp_call_tree_descend(nbp_call_tree *tree, uint32_t from, uint32_t function,
                               uint32_t line_row) {
    const nbp_call_path *caller = &tree->paths.items[from];
    if (caller->function == function && ends_in_three(tree, caller)) {
        return from;
    }
    uint32_t parent = caller->adopter;
    uint64_t path = nbp_map_get(&tree->index, key_of(parent, function, line_row));
    if (!path && tree->paths.count >= NBP_MOST_PATHS) {
        /* It becomes a root. Its callers' totals lose its time, and a note says so. */
        tree->has_cut_paths = true;
        parent = 0;
        line_row = NBP_NOWHERE;
        path = nbp_map_get(&tree->index, key_of(parent, function, line_row));
    }
    return path ? (uint32_t)path : grow(tree, parent, function, line_row);
}
