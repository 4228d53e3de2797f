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
    bool is_displaying; /* its innermost own code led to display(), as plt.show() does */
    /* Below its own code, it is in a library that runs workers; and in which part of that. */
    bool is_in_pool, is_starting_worker, is_transferring;
    bool runs_task; /* of a pool, which then needs no process for it */
} nbp_whereabouts;

typedef struct {
    nbp_whereabouts where;
    nbp_activity activity;
    double core_share;  /* of a thread that computes */
    double probe_share; /* how much of the sample's time went to its probes */
    bool is_cell_thread, holds_gil, collects_garbage;
    bool sleeps, waits_for_child; /* of a thread that waits */
    bool awaits_native_pool;      /* of the cell's thread: see python/native_pool.h */
    bool has_run;                 /* since the recording began */
} nbp_sighting;

/* How likely it is that a wait for workers is for this one. */
typedef enum {
    NBP_WORKER_IDLES,
    NBP_WORKER_WAITS, /* its own code waits for other processes, or it is a program that waits */
    NBP_WORKER_WORKS,
} nbp_worker_claim;

typedef enum {
    NBP_WORKERS_RUN,
    NBP_WORKERS_START,
    NBP_WORKERS_PICKLE,
    NBP_WORKERS_STRAGGLE, /* one runs alone, where several did before */
    NBP_WORKERS_REMOTE,   /* they are a cluster's, so what they did is known only at the end */
} nbp_worker_activity;

/* What a wait for workers is for. */
typedef struct {
    uint32_t stack;   /* the awaited worker's, as a frame of the workers' log; 0 without own code */
    const char *task; /* without a stack: the library function that it is in, or its program */
    nbp_worker_activity activity;
    uint32_t count, busy; /* the workers of its pool, and those of them that are at work */
} nbp_worker_wait;

/* What one sample saw of all workers. */
typedef struct {
    nbp_worker_wait wait;
    nbp_worker_claim claim;
    bool is_background; /* the awaited one has been at work since before the profile */
    bool have_run;      /* some worker has, during the profile */
    bool exist, has_cluster;
} nbp_worker_sighting;

/* One sample: the threads that take part in the recording. */
typedef struct {
    const nbp_sighting *threads;
    size_t count;
    double cores; /* the process's processor time over the sample's, without the sampler's own */
    nbp_worker_sighting workers;
} nbp_sample;

#endif
