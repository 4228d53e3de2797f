#include "magics/export/layer_cut.h"

#include "magics/report/views/layer_tree.h"

#include <stdlib.h>

static bool passes(const nbp_layer_tree *tree, const nbp_layer_node *node, nbp_layer_cut cut) {
    return (cut.depth == NBP_NONE || node->op || node->depth <= (size_t)cut.depth) &&
           (cut.min_share <= 0 ||
            100 * (double)nbp_layer_cost(tree, node) >= cut.min_share * (double)tree->whole_ns);
}

/* The tree's sums start from 0, even where nothing was measured. */
static int64_t measured(int64_t sum_ns, int64_t one_rows_ns) {
    return sum_ns > 0 ? sum_ns : one_rows_ns;
}

static void add_layer(nbp_profile *kept, const nbp_layer_node *node, int64_t parent) {
    nbp_layer_row *row = nbp_profile_add(kept, layers);
    if (row) {
        *row = (nbp_layer_row){
            .parent = parent,
            .name = nbp_profile_keep(kept, node->layer->name),
            .path = nbp_profile_keep(kept, node->layer->path),
            .calls = node->calls,
            .host_ns = measured(node->host_ns, node->layer->host_ns),
            .device_ns = measured(node->device_ns, node->layer->device_ns),
            .backward_host_ns = measured(node->backward_host_ns, node->layer->backward_host_ns),
            .backward_device_ns =
                measured(node->backward_device_ns, node->layer->backward_device_ns),
            .ranks = node->merged == 1 ? node->layer->ranks : row->ranks,
        };
    }
}

static void add_op(nbp_profile *kept, const nbp_layer_node *node, int64_t layer) {
    nbp_layer_op_row *row = nbp_profile_add(kept, layer_ops);
    if (row) {
        *row = (nbp_layer_op_row){
            .layer = layer,
            .name = nbp_profile_keep(kept, node->op->name),
            .stack = nbp_profile_keep(kept, node->op->stack),
            .kernels = nbp_profile_keep(kept, node->op->kernels),
            .calls = node->calls,
            .host_ns = measured(node->host_ns, node->op->host_ns),
            .device_ns = measured(node->device_ns, node->op->device_ns),
        };
    }
}

static bool add_nodes(nbp_profile *kept, const nbp_layer_tree *tree, nbp_layer_cut cut) {
    size_t *kept_rows = calloc(tree->nodes.count, sizeof *kept_rows); /* a kept node's row + 1 */
    if (!kept_rows) {
        return false;
    }
    for (size_t at = 1; at < tree->nodes.count; at++) {
        const nbp_layer_node *node = &tree->nodes.items[at];
        bool has_parent = kept_rows[node->parent] || (!node->parent && node->layer);
        if (has_parent && passes(tree, node, cut)) {
            (node->layer ? add_layer : add_op)(kept, node, (int64_t)kept_rows[node->parent] - 1);
            kept_rows[at] = kept->layers.count;
        }
    }
    free(kept_rows);
    return !kept->incomplete;
}

nbp_profile *nbp_cut_layers(const nbp_profile *profile, nbp_layer_cut cut, nbp_error *error) {
    nbp_profile *kept = nbp_profile_new(error);
    nbp_layer_tree tree = {0};
    if (kept && nbp_layer_tree_build(&tree, profile, cut.fold) && add_nodes(kept, &tree, cut)) {
        kept->views = NBP_VIEW_LAYERS;
        kept->rank = profile->rank;
    } else {
        nbp_fail_memory(error);
        nbp_profile_destroy(&kept);
    }
    nbp_layer_tree_free(&tree);
    return kept;
}
