#include "tracer/device/cuda/graphs.h"

#include <string.h>

static nbp_cuda_graph *known_graph(const nbp_cuda_graphs *graphs, uint32_t id) {
    uint64_t found = nbp_map_get(&graphs->index_by_id, id);
    return found ? &graphs->graphs.items[found - 1] : NULL;
}

static nbp_cuda_graph *graph_of(nbp_cuda_graphs *graphs, uint32_t id) {
    nbp_cuda_graph *graph = known_graph(graphs, id);
    if (!graph && (graph = nbp_array_push(&graphs->graphs))) {
        graphs->has_overflowed |= !nbp_map_put(&graphs->index_by_id, id, graphs->graphs.count);
    }
    graphs->has_overflowed |= !graph;
    return graph;
}

static bool has_waiting(const nbp_cuda_graph *graph) {
    return graph && graph->taken < graph->launches.count;
}

void nbp_cuda_graphs_add(nbp_cuda_graphs *graphs, uint32_t id, nbp_launch launch) {
    nbp_cuda_graph *graph = graphs->waiting_count < graphs->limit ? graph_of(graphs, id) : NULL;
    nbp_launch *slot = graph ? nbp_array_push(&graph->launches) : NULL;
    if (slot) {
        *slot = launch;
        graphs->waiting_count++;
    }
    graphs->has_overflowed |= !slot;
}

void nbp_cuda_graphs_cancel(nbp_cuda_graphs *graphs, uint32_t id) {
    nbp_cuda_graph *graph = known_graph(graphs, id);
    if (has_waiting(graph)) {
        graph->launches.count--;
        graphs->waiting_count--;
    }
}

static nbp_launch take_launch(nbp_cuda_graph *graph) {
    nbp_launch *launches = graph->launches.items, launch = launches[graph->taken++];
    if (graph->taken * 2 >= graph->launches.count) {
        graph->launches.count -= graph->taken;
        memmove(launches, launches + graph->taken, graph->launches.count * sizeof *launches);
        graph->taken = 0;
    }
    return launch;
}

const nbp_launch *nbp_cuda_graphs_find(nbp_cuda_graphs *graphs, uint32_t id, uint64_t node,
                                       bool may_wait) {
    nbp_cuda_graph *graph = graph_of(graphs, id);
    if (graphs->has_overflowed) {
        return NULL;
    }
    if (!graph->run || nbp_map_get(&graphs->run_by_node, node) == graph->run) {
        nbp_cuda_graph *source = has_waiting(graph) ? graph : known_graph(graphs, 0);
        if (has_waiting(source)) {
            graph->current = take_launch(source);
            graph->run = ++graphs->run_count;
            graphs->waiting_count--;
        } else if (may_wait || !graph->run) {
            return NULL;
        }
    }
    graphs->has_overflowed |= !nbp_map_put(&graphs->run_by_node, node, graph->run);
    return &graph->current;
}

void nbp_cuda_graphs_free(nbp_cuda_graphs *graphs) {
    for (size_t at = 0; at < graphs->graphs.count; at++) {
        nbp_array_free(&graphs->graphs.items[at].launches);
    }
    nbp_array_free(&graphs->graphs);
    nbp_map_free(&graphs->index_by_id);
    nbp_map_free(&graphs->run_by_node);
}
