#include "tracer/device/cuda/origins.h"

static void free_calls(nbp_cuda_calls *calls) {
    nbp_array_free(&calls->calls);
    nbp_map_free(&calls->by_id);
}

nbp_cuda_origin *nbp_cuda_origins_add(nbp_cuda_origins *origins, uint32_t id, nbp_launch launch) {
    nbp_cuda_calls *newer = &origins->calls[0], *older = &origins->calls[1];
    if (newer->calls.count * 2 >= origins->limit) {
        origins->has_forgotten |= older->calls.count > 0;
        free_calls(older);
        *older = *newer;
        *newer = (nbp_cuda_calls){0};
    }
    nbp_cuda_origin *origin = nbp_array_push(&newer->calls);
    if (!origin || !nbp_map_put(&newer->by_id, id, newer->calls.count)) {
        origins->has_forgotten = true;
        return NULL;
    }
    origin->launch = launch;
    origins->needs_flush |= older->calls.count && newer->calls.count == origins->limit * 3 / 8;
    return origin;
}

nbp_cuda_origin *nbp_cuda_origins_find(const nbp_cuda_origins *origins, uint32_t id) {
    for (size_t half = 0; half < 2; half++) {
        uint64_t found = nbp_map_get(&origins->calls[half].by_id, id);
        if (found) {
            return &origins->calls[half].calls.items[found - 1];
        }
    }
    return NULL;
}

void nbp_cuda_origins_mark(nbp_cuda_origins *origins, nbp_launch launch) {
    nbp_cuda_moments *newer = &origins->moments[0], *older = &origins->moments[1];
    const nbp_launch *last = newer->count ? &newer->items[newer->count - 1] : NULL;
    if (last && last->site == launch.site && last->track == launch.track) {
        return;
    }
    nbp_launch *slot = newer->count * 2 < origins->limit ? nbp_array_push(newer) : NULL;
    if (!slot) {
        origins->has_forgotten |= older->count > 0;
        nbp_array_free(older);
        *older = *newer;
        *newer = (nbp_cuda_moments){0};
        slot = nbp_array_push(newer);
    }
    if (slot) {
        *slot = launch;
    }
}

const nbp_launch *nbp_cuda_origins_at(const nbp_cuda_origins *origins, int64_t host_ns) {
    for (size_t half = 0; half < 2; half++) {
        const nbp_cuda_moments *moments = &origins->moments[half];
        size_t low = 0, high = moments->count;
        while (low < high) {
            size_t middle = low + (high - low) / 2;
            if (moments->items[middle].host_ns <= host_ns) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        if (low) {
            return &moments->items[low - 1];
        }
    }
    return NULL;
}

void nbp_cuda_origins_free(nbp_cuda_origins *origins) {
    for (size_t half = 0; half < 2; half++) {
        free_calls(&origins->calls[half]);
        nbp_array_free(&origins->moments[half]);
    }
}
