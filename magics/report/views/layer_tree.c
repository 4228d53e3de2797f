#include "magics/report/views/layer_tree.h"

#include <stdlib.h>
#include <string.h>

#include "magics/report/format/glyphs.h"
#include "tracer/profile/figures.h"

enum {
    TYPE_COLUMNS = 40
};

static uint64_t mix(uint64_t one, uint64_t other) {
    uint64_t mixed = (one * UINT64_C(0x9e3779b97f4a7c15) ^ other) * UINT64_C(0xff51afd7ed558ccd);
    return mixed ^ mixed >> 29;
}

/* The child of `parent` that has `shape`, made if there is none. 0 when memory runs out. */
static size_t child_for(nbp_layer_tree *tree, nbp_map *children, size_t parent, uint64_t shape) {
    uint64_t key = mix(parent, shape);
    size_t at = nbp_map_get(children, key);
    if (at) {
        return at;
    }
    at = tree->nodes.count;
    if (!nbp_array_push(&tree->nodes) || !nbp_map_put(children, key, at)) {
        return 0;
    }
    nbp_layer_node *nodes = tree->nodes.items, *above = &nodes[parent];
    nodes[at] = (nbp_layer_node){.parent = parent, .depth = above->depth + 1};
    *(above->last_child ? &nodes[above->last_child].next_sibling : &above->first_child) = at;
    above->last_child = at;
    return at;
}

static void add_figures(nbp_layer_node *node, int64_t calls, int64_t host_ns, int64_t device_ns) {
    node->merged++;
    node->calls = nbp_plus(node->calls, calls);
    node->host_ns = nbp_plus(node->host_ns, host_ns);
    node->device_ns = nbp_plus(node->device_ns, device_ns);
}

/* A profile keeps one copy of each name, whose address thus stands for the name. */
static void find_shapes(const nbp_profile *profile, bool fold, uint64_t *shapes) {
    for (size_t at = profile->layers.count; at-- > 0;) {
        const nbp_layer_row *layer = &profile->layers.items[at];
        shapes[at] = mix(shapes[at], fold ? (uintptr_t)layer->name : at + 1);
        if (layer->parent >= 0) {
            shapes[layer->parent] = mix(shapes[layer->parent], shapes[at]);
        }
    }
}

static bool add_nodes(nbp_layer_tree *tree, const nbp_profile *profile, const uint64_t *shapes,
                      size_t *node_of_layer, nbp_map *children) {
    for (size_t at = 0; at < profile->layers.count; at++) {
        const nbp_layer_row *layer = &profile->layers.items[at];
        size_t parent = layer->parent < 0 ? 0 : node_of_layer[layer->parent];
        node_of_layer[at] = child_for(tree, children, parent, shapes[at]);
        if (!node_of_layer[at]) {
            return false;
        }
        nbp_layer_node *node = &tree->nodes.items[node_of_layer[at]];
        node->layer = node->layer ? node->layer : layer;
        add_figures(node, layer->calls, layer->host_ns, layer->device_ns);
        node->backward_host_ns = nbp_plus(node->backward_host_ns, layer->backward_host_ns);
        node->backward_device_ns = nbp_plus(node->backward_device_ns, layer->backward_device_ns);
        tree->by_device |= layer->device_ns > 0 || layer->backward_device_ns > 0;
    }
    for (size_t at = 0; at < profile->layer_ops.count; at++) {
        const nbp_layer_op_row *op = &profile->layer_ops.items[at];
        size_t found = child_for(tree, children, op->layer < 0 ? 0 : node_of_layer[op->layer],
                                 mix((uintptr_t)op->name, (uintptr_t)op->stack));
        if (!found) {
            return false;
        }
        tree->nodes.items[found].op = op;
        add_figures(&tree->nodes.items[found], op->calls, op->host_ns, op->device_ns);
    }
    return true;
}

/* "Linear" from "Linear(weight=...)", or a region's label. NULL when memory runs out. */
static const char *type_of(nbp_layer_tree *tree, const nbp_layer_row *layer) {
    nbp_shown name = nbp_show(layer->name, TYPE_COLUMNS);
    char *arguments = *name.text && !nbp_is_region(layer) ? strchr(name.text + 1, '(') : NULL;
    if (arguments) {
        *arguments = '\0';
    }
    return nbp_names_keep(&tree->type_names, name.text);
}

static bool add_types(nbp_layer_tree *tree) {
    nbp_map seen = {0};
    const nbp_layer_node *nodes = tree->nodes.items;
    bool ok = true;
    for (size_t at = 1; ok && at < tree->nodes.count && nodes[at].layer; at++) {
        int64_t own_ns = nbp_layer_cost(tree, &nodes[at]);
        tree->whole_ns = nodes[at].parent ? tree->whole_ns : nbp_plus(tree->whole_ns, own_ns);
        for (size_t child = nodes[at].first_child; child && nodes[child].layer;
             child = nodes[child].next_sibling) {
            own_ns = nbp_minus(own_ns, nbp_layer_cost(tree, &nodes[child]));
        }
        const char *name = type_of(tree, nodes[at].layer);
        size_t found = nbp_map_get(&seen, (uintptr_t)name);
        nbp_ranked *type = found ? &tree->types.items[found - 1] : nbp_array_push(&tree->types);
        ok = name && type && (found || nbp_map_put(&seen, (uintptr_t)name, tree->types.count));
        if (ok) {
            *type = (nbp_ranked){.key = nbp_plus(type->key, own_ns), .name = name};
        }
    }
    nbp_rank(tree->types.items, tree->types.count);
    nbp_map_free(&seen);
    return ok;
}

bool nbp_layer_tree_build(nbp_layer_tree *tree, const nbp_profile *profile, bool fold) {
    uint64_t *shapes = calloc(profile->layers.count + 1, sizeof *shapes);
    size_t *node_of_layer = calloc(profile->layers.count + 1, sizeof *node_of_layer);
    nbp_map children = {0};
    bool ok = shapes && node_of_layer && nbp_array_push(&tree->nodes);
    if (ok) {
        tree->nodes.items[0].merged = 1;
        find_shapes(profile, fold, shapes);
        ok = add_nodes(tree, profile, shapes, node_of_layer, &children) && add_types(tree);
    }
    nbp_map_free(&children);
    free(shapes);
    free(node_of_layer);
    return ok;
}

void nbp_layer_tree_free(nbp_layer_tree *tree) {
    nbp_array_free(&tree->nodes);
    nbp_array_free(&tree->types);
    nbp_names_free(&tree->type_names);
}

int64_t nbp_layer_cost(const nbp_layer_tree *tree, const nbp_layer_node *node) {
    return tree->by_device ? nbp_plus(node->device_ns, node->backward_device_ns)
                           : nbp_plus(node->host_ns, node->backward_host_ns);
}
