/* Remembers which branch (see layer_table.h) made each autograd node, so that backward time finds
 * it.
 *
 * A node is known by its thread and its number on that thread. Newer nodes take the room of the
 * oldest. No lock and no GIL. */
#ifndef NBP_TRACER_LAYERS_NODE_OWNERS_H
#define NBP_TRACER_LAYERS_NODE_OWNERS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    NBP_REMEMBERED_NODES = 1 << 18
};

typedef struct {
    uint64_t thread;
    int64_t number;
} nbp_node;

/* A zeroed one is empty. */
typedef struct {
    struct {
        uint32_t check, branch;
    } slots[NBP_REMEMBERED_NODES];
} nbp_node_owners;

/* Gives `branch` the nodes of one thread from `first` up to, but without, the number `end`. */
void nbp_node_owners_set(nbp_node_owners *owners, nbp_node first, int64_t end, uint32_t branch);

/* False for a node that was never set, or is forgotten. */
bool nbp_node_owners_get(const nbp_node_owners *owners, nbp_node node, uint32_t *branch);

#endif
