/* A profile's modules and their ops as one tree, with identical siblings folded on request.
 *
 * One thread, no GIL. The tree points into the profile. */
#ifndef NBP_MAGICS_REPORT_VIEWS_LAYER_TREE_H
#define NBP_MAGICS_REPORT_VIEWS_LAYER_TREE_H

#include "magics/report/format/ranking.h"

/* Links are indexes in `nodes`, and 0 is none: node 0 holds the roots. */
typedef struct {
    size_t parent, first_child, last_child, next_sibling, depth;
    const nbp_layer_row *layer; /* the first module folded into this node; NULL for an op */
    const nbp_layer_op_row *op;
    int64_t merged; /* how many of the profile's rows it stands for */
    int64_t calls, host_ns, device_ns, backward_host_ns, backward_device_ns;
} nbp_layer_node;

typedef struct {
    NBP_ARRAY(nbp_layer_node) nodes; /* a parent stands before its children */
    /* Each type of module with its cost less its submodules', the greatest first. */
    NBP_ARRAY(nbp_ranked) types;
    nbp_names type_names; /* safe to show */
    bool by_device;       /* cost is device time; otherwise host time */
    int64_t whole_ns;     /* the roots' cost */
} nbp_layer_tree;

/* `tree` starts zeroed, and must be freed even when memory runs out and this returns false.
 * Siblings are identical when their names are, and those of all the modules under them. */
bool nbp_layer_tree_build(nbp_layer_tree *tree, const nbp_profile *profile, bool fold);
void nbp_layer_tree_free(nbp_layer_tree *tree);

/* Forward and backward together. */
int64_t nbp_layer_cost(const nbp_layer_tree *tree, const nbp_layer_node *node);

#endif
