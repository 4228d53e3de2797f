/* Ties a graph's work to its launch by order, where CUPTI's correlation ids cannot be trusted.
 *
 * The launches of one graph run one after another, and each runs a node at most once. So when a
 * node's record comes a second time, the graph's next launch has begun. Records name their graph.
 * Where a launch could not name it, the launches are handed to the graphs in the order they ask.
 *
 * No lock and no GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_GRAPHS_H
#define NBP_TRACER_DEVICE_CUDA_GRAPHS_H

#include "tracer/device/ledger.h"

typedef struct {
    NBP_ARRAY(nbp_launch) launches; /* those from `taken` on have had no record yet */
    size_t taken;
    nbp_launch current;
    uint64_t run; /* numbers `current` among all launches; 0 before the first */
} nbp_cuda_graph;

/* Set `limit`, the most launches that may wait for their records, and zero the rest. */
typedef struct {
    size_t limit, waiting_count;
    bool has_overflowed; /* launches were left out, so the order says nothing any more */
    uint64_t run_count;
    NBP_ARRAY(nbp_cuda_graph) graphs;
    nbp_map index_by_id, run_by_node;
} nbp_cuda_graphs;

/* `id` is 0 for a launch whose graph is unknown. */
void nbp_cuda_graphs_add(nbp_cuda_graphs *graphs, uint32_t id, nbp_launch launch);

/* Takes back the latest launch of `id`, which failed. */
void nbp_cuda_graphs_cancel(nbp_cuda_graphs *graphs, uint32_t id);

/* The launch of the next record of `node`, valid until the next call; or NULL. When the record
 * seems to be of a launch that has not been added, it goes to the latest one, unless `may_wait`. */
const nbp_launch *nbp_cuda_graphs_find(nbp_cuda_graphs *graphs, uint32_t id, uint64_t node,
                                       bool may_wait);

void nbp_cuda_graphs_free(nbp_cuda_graphs *graphs);

#endif
