#include "magics/export/tree_walk.h"

#include <stdlib.h>

/* Nodes are numbered from 1 here. Node 0 stands above the roots, and as a link means "none". */
typedef struct {
    size_t parent, next_child, next_sibling;
} links;

bool nbp_walk_tree(nbp_tree_walk walk, void *context) {
    links *nodes = calloc(walk.count + 1, sizeof *nodes);
    if (!nodes) {
        return false;
    }
    for (size_t at = walk.count; at > 0; at--) {
        int64_t parent = walk.parent_of(context, at - 1);
        nodes[at].parent = parent < 0 ? 0 : (size_t)parent + 1;
        nodes[at].next_sibling = nodes[nodes[at].parent].next_child;
        nodes[nodes[at].parent].next_child = at;
    }
    for (size_t at = 0; at || nodes[0].next_child;) {
        size_t child = nodes[at].next_child;
        if (child) {
            nodes[at].next_child = nodes[child].next_sibling;
            walk.enter(context, child - 1);
        } else {
            walk.leave(context, at - 1);
        }
        at = child ? child : nodes[at].parent;
    }
    free(nodes);
    return true;
}
