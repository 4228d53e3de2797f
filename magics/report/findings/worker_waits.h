/* For whom each line waited, from the moments of the cause "workers". One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_WORKER_WAITS_H
#define NBP_MAGICS_REPORT_FINDINGS_WORKER_WAITS_H

#include "base/text.h"
#include "tracer/profile/figures.h"

typedef struct {
    const nbp_frame_row *waiter; /* NULL for a wait outside own code */
    int64_t ns, starting_ns, pickling_ns, straggling_ns;
    int64_t workers, worker_ns;
    const nbp_frame_row *hottest; /* of the workers' own lines, or NULL */
    int64_t hottest_ns;
    const char *task; /* the hottest function or program outside own code, or NULL */
    int64_t task_ns;
} nbp_line_wait;

typedef NBP_ARRAY(nbp_line_wait) nbp_line_waits;

/* The frame of this process that a worker's frame hangs below, or NULL. Any other is its own. */
const nbp_frame_row *nbp_waiter_of(const nbp_profile *profile, const nbp_frame_row *frame);

/* The longest first. `waits` starts zeroed. Returns false when memory runs out. */
bool nbp_line_waits_build(nbp_line_waits *waits, const nbp_profile *profile);

/* The wait that `frame` belongs to, as the waiter or as a worker's frame. Else the longest, or NULL
 * if there is none. */
const nbp_line_wait *nbp_line_wait_of(const nbp_line_waits *waits, const nbp_profile *profile,
                                      const nbp_frame_row *frame);

/* Appends sentences on how many workers there were, how busy, and what else took the time. */
void nbp_describe_line_wait(nbp_text *text, const nbp_line_wait *wait);

#endif
