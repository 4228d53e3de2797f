/* A profile's functions and call paths, less the time that threads idled in library code.
 *
 * A path idles if it has no own code above it and its function waits. That is a progress bar's
 * monitor, say, or a pool's thread between two jobs. One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_VIEWS_BUSY_CALLS_H
#define NBP_MAGICS_REPORT_VIEWS_BUSY_CALLS_H

#include "magics/report/format/slices.h"

typedef struct {
    nbp_function_row row;
    nbp_slices self_slices, total_slices; /* the causes of its two times */
    int64_t worker_self_ns;               /* its worker_ns, without what it called */
    bool is_idle;       /* all its calls did was to idle, so a report leaves it out */
    int64_t threads_ns; /* what library threads add to its share: see library_threads.h */
    int64_t pool_ns;    /* the part of its blocked time in which they computed for it */
} nbp_busy_function;

typedef struct {
    int64_t self_ns, total_ns; /* 0 for a worker's path */
    bool is_idle;              /* as is every path below it */
} nbp_busy_path;

typedef struct {
    nbp_busy_function *functions; /* one for each of the profile's, as with `paths` */
    nbp_busy_path *paths;
    int64_t self_ns; /* of all the functions, summed over threads */
    int64_t idle_ns; /* what was left out */
} nbp_busy_calls;

/* `calls` starts zeroed, and must be freed even when memory runs out and this returns false. */
bool nbp_busy_calls_build(nbp_busy_calls *calls, const nbp_profile *profile);
void nbp_busy_calls_free(nbp_busy_calls *calls);

#endif
