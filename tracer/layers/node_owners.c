#include "tracer/layers/node_owners.h"

/* A thread's nodes lie side by side, far from those of other threads. */
static uint64_t slot_of(nbp_node node) {
    uint64_t start =
        node.thread * UINT64_C(0x9e3779b97f4a7c15) / (UINT64_MAX / NBP_REMEMBERED_NODES);
    return (start + (uint64_t)node.number) % NBP_REMEMBERED_NODES;
}

/* The thread and the lap around the slots. Never 0. */
static uint32_t check_of(nbp_node node) {
    return (uint32_t)(node.thread << 16 ^ (uint64_t)node.number / NBP_REMEMBERED_NODES) << 1 | 1;
}

void nbp_node_owners_set(nbp_node_owners *owners, nbp_node first, int64_t end, uint32_t branch) {
    for (nbp_node node = first; node.number < end; node.number++) {
        owners->slots[slot_of(node)].check = check_of(node);
        owners->slots[slot_of(node)].branch = branch;
    }
}

bool nbp_node_owners_get(const nbp_node_owners *owners, nbp_node node, uint32_t *branch) {
    bool is_known = owners->slots[slot_of(node)].check == check_of(node);
    if (is_known) {
        *branch = owners->slots[slot_of(node)].branch;
    }
    return is_known;
}
