/* Gives each moment of the run one cause and one frame, whatever the number of threads.
 *
 * The cell's thread is what the user waits for. Where that only waits for other threads, the moment
 * goes to one of those. docs/method.md has the rules. Plain logic: any thread, no GIL. */
#ifndef NBP_TRACER_CAUSES_MOMENTS_H
#define NBP_TRACER_CAUSES_MOMENTS_H

#include "tracer/sampling/sighting.h"

/* A moment has the first that fits. */
typedef enum {
    NBP_MOMENT_COMPILE,
    NBP_MOMENT_IMPORT,
    NBP_MOMENT_GC,
    NBP_MOMENT_WORKERS,
    NBP_MOMENT_LOOP_BLOCKED, /* a sample cannot see it: see python/tasks.h */
    NBP_MOMENT_GIL,
    NBP_MOMENT_AWAIT,
    NBP_MOMENT_BLOCKED,
    NBP_MOMENT_DISPLAY,
    NBP_MOMENT_CPU,
} nbp_moment_cause;

/* As in a profile. */
const char *nbp_moment_cause_name(nbp_moment_cause cause);

typedef struct {
    nbp_moment_cause cause;
    const nbp_sighting *cell, *subject; /* NULL if the sample has no cell's thread */
    nbp_worker_wait workers;            /* zeroed for any other cause */
} nbp_moment;

/* Threads with an equal claim take turns, by `turn`. */
nbp_moment nbp_moment_of(const nbp_sample *sample, size_t turn);

#endif
