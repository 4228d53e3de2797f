/* Where recent CUDA calls came from, by correlation id and by time.
 *
 * No lock and no GIL. Nothing says when a call's last record has come (a graph's nodes share one
 * id, and a captured launch has none), so each table forgets its older half when it is full. */
#ifndef NBP_TRACER_DEVICE_CUDA_ORIGINS_H
#define NBP_TRACER_DEVICE_CUDA_ORIGINS_H

#include "tracer/device/ledger.h"

typedef struct {
    nbp_launch launch;
    int64_t duration_ns; /* 0 until the call has returned */
    int64_t counted_ns;  /* how much of it has been counted as a wait */
    bool blocks, is_graph;
    bool is_inside_wait; /* a call that blocks made it, and has the wait */
} nbp_cuda_origin;

typedef struct {
    NBP_ARRAY(nbp_cuda_origin) calls;
    nbp_map by_id; /* to an index, plus one */
} nbp_cuda_calls;

typedef NBP_ARRAY(nbp_launch) nbp_cuda_moments;

/* Set `limit` and zero the rest. In both pairs the newer half comes first. */
typedef struct {
    size_t limit;
    bool has_forgotten;
    bool needs_flush; /* set shortly before calls are forgotten, for the owner to clear */
    nbp_cuda_calls calls[2];
    nbp_cuda_moments moments[2];
} nbp_cuda_origins;

/* Valid until the next add; NULL when unknown, or when memory runs out. */
nbp_cuda_origin *nbp_cuda_origins_add(nbp_cuda_origins *origins, uint32_t id, nbp_launch launch);
nbp_cuda_origin *nbp_cuda_origins_find(const nbp_cuda_origins *origins, uint32_t id);

/* Says who read the clock at `launch.host_ns`. Times must rise. */
void nbp_cuda_origins_mark(nbp_cuda_origins *origins, nbp_launch launch);

/* Who read the clock at `host_ns`, or NULL. */
const nbp_launch *nbp_cuda_origins_at(const nbp_cuda_origins *origins, int64_t host_ns);

void nbp_cuda_origins_free(nbp_cuda_origins *origins);

#endif
