#include "tracer/native/native_tree.h"

#include "base/keyed.h"
#include "tracer/profile/profile.h"

enum {
    MOST_NODES = 1 << 17,
    MOST_LINES = 1 << 16,
    /* Recursion makes stacks without end. Deeper than this, a caller that is on the stack already
     * is left out. Every function's times stay right, and only the nesting is flattened. */
    FOLD_DEPTH = 24,
};

static const nbp_native_function library_threads = {.name = NBP_LIBRARY_THREADS},
                                 unknown_callers = {.name = "<unknown callers>"};

static bool is_on_stack(const nbp_native_tree *tree, uint32_t node, nbp_native_function function) {
    for (; node; node = tree->nodes.items[node - 1].parent) {
        const nbp_native_function *each = &tree->nodes.items[node - 1].function;
        if (each->name == function.name && each->library == function.library) {
            return true;
        }
    }
    return false;
}

/* Returns its position plus one, or 0 when there is no room. */
static uint32_t add_node(nbp_native_tree *tree, uint64_t key, nbp_native_node node) {
    nbp_native_node *added = tree->nodes.count < MOST_NODES
                                 ? nbp_keyed_item(&tree->nodes, &tree->node_index, key)
                                 : NULL;
    tree->is_full |= !added;
    if (added) {
        *added = node;
        added->root = node.parent ? node.root : (uint32_t)tree->nodes.count;
    }
    return added ? (uint32_t)tree->nodes.count : 0;
}

static uint32_t root_of(nbp_native_tree *tree, nbp_native_origin origin) {
    uint64_t key =
        nbp_map_mix(nbp_map_pair(origin.call_path, origin.calling_row), origin.is_library_thread);
    uint32_t found = (uint32_t)nbp_map_get(&tree->node_index, key);
    return found ? found : add_node(tree, key, (nbp_native_node){.origin = origin});
}

/* Gives `from` itself for a frame that is left out. */
static uint32_t descend(nbp_native_tree *tree, uint32_t from, nbp_native_function function,
                        bool is_innermost) {
    const nbp_native_node *parent = &tree->nodes.items[from - 1];
    bool is_recursive = is_on_stack(tree, from, function);
    if (is_recursive && !is_innermost && parent->depth >= FOLD_DEPTH) {
        return from;
    }
    uint64_t key = nbp_key_with_function(from, function);
    uint32_t found = (uint32_t)nbp_map_get(&tree->node_index, key);
    if (!found) {
        found = add_node(tree, key,
                         (nbp_native_node){.function = function,
                                           .parent = from,
                                           .root = parent->root,
                                           .depth = parent->depth + 1,
                                           .is_recursive = is_recursive});
    }
    return found ? found : from;
}

static void add_to_line(nbp_native_tree *tree, nbp_native_origin origin,
                        nbp_native_function function, int64_t cpu_ns) {
    uint64_t key =
        nbp_map_mix(nbp_map_pair(origin.traced_row, (uint32_t)origin.line), (uintptr_t)origin.file);
    key = nbp_key_with_function(nbp_map_mix(key, origin.is_library_thread), function);
    bool has_room = tree->lines.count < MOST_LINES || nbp_map_get(&tree->line_index, key);
    nbp_native_line *line = has_room ? nbp_keyed_item(&tree->lines, &tree->line_index, key) : NULL;
    tree->is_full |= !line;
    if (line) {
        *line = (nbp_native_line){origin, function, line->cpu_ns + cpu_ns};
    }
}

void nbp_native_tree_add(nbp_native_tree *tree, nbp_native_origin origin,
                         const nbp_native_stack *stack, int64_t cpu_ns) {
    if (origin.file) {
        add_to_line(tree, origin, stack->count ? stack->frames[0] : (nbp_native_function){0},
                    cpu_ns);
    }
    uint32_t node = root_of(tree, origin);
    if (!node) {
        return;
    }
    node = origin.is_library_thread ? descend(tree, node, library_threads, false) : node;
    node = stack->is_cut ? descend(tree, node, unknown_callers, false) : node;
    for (size_t left = stack->count; left--;) {
        node = descend(tree, node, stack->frames[left], !left);
    }
    tree->nodes.items[node - 1].cpu_ns += cpu_ns;
    tree->nodes.items[node - 1].samples++;
}

void nbp_native_tree_free(nbp_native_tree *tree) {
    nbp_array_free(&tree->nodes);
    nbp_array_free(&tree->lines);
    nbp_map_free(&tree->node_index);
    nbp_map_free(&tree->line_index);
}
