/* What one sample saw of one thread. Plain data. */
#ifndef NBP_TRACER_SAMPLING_SIGHTING_H
#define NBP_TRACER_SAMPLING_SIGHTING_H

#include "tracer/sampling/activity.h"

#include <stddef.h>

/* What a stack says. 0 is nowhere. */
typedef struct {
    uint32_t chain, path;
    uint32_t frame;    /* its innermost one of own code, in a stack of its own frames alone */
    bool is_anchored;  /* that stack begins at the cell's top level, or in the `with` block */
    bool is_machinery; /* it runs no own code, for IPython or the kernel */
    bool is_compiling, is_importing, is_in_coroutine, is_in_selector;
} nbp_whereabouts;

typedef struct {
    nbp_whereabouts where;
    nbp_activity activity;
    double core_share;  /* of a thread that computes */
    double probe_share; /* how much of the sample's time went to its probes */
    bool is_cell_thread, holds_gil, collects_garbage;
    bool has_run; /* since the recording began */
} nbp_sighting;

/* One sample: the threads that take part in the recording. */
typedef struct {
    const nbp_sighting *threads;
    size_t count;
    double cores; /* the process's processor time over the sample's, without the sampler's own */
} nbp_sample;

#endif
