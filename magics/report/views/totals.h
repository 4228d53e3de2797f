/* What is worked out once from a profile, for all the parts of its report. One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_VIEWS_TOTALS_H
#define NBP_MAGICS_REPORT_VIEWS_TOTALS_H

#include "magics/report/findings/findings.h"
#include "magics/report/views/busy_calls.h"
#include "magics/report/views/elapsed.h"

typedef struct {
    int64_t device_ns, wait_ns;
    bool has_work;
} nbp_device_totals;

nbp_device_totals nbp_device_totals_of(const nbp_profile *profile);

typedef struct {
    const nbp_profile *profile;
    int64_t run_ns;      /* the wall time less the probes' cost */
    int64_t whole_ns;    /* what shares are of: run_ns and the outputs' time */
    int64_t recorded_ns; /* what the rows cover: run_ns, or whole_ns where that is a notebook's */
    int64_t device_ns;
    bool has_device_work;
    nbp_findings findings;
    nbp_elapsed elapsed;
    nbp_busy_calls calls;
} nbp_totals;

/* `totals` starts zeroed, and must be freed even when memory runs out and this returns false. */
bool nbp_total_up(nbp_totals *totals, const nbp_profile *profile);
void nbp_totals_free(nbp_totals *totals);

/* Whether rows whose self times come to `sum_ns` must have run side by side. */
static inline bool nbp_is_overlapped(const nbp_totals *totals, int64_t sum_ns) {
    return nbp_minus(sum_ns, totals->recorded_ns) > nbp_larger(totals->profile->wall_ns, 0) / 10;
}

/* Whether a row deserves to be seen for its memory, however quick it was. */
static inline bool nbp_holds_notable_memory(const nbp_profile *profile,
                                            const nbp_figures *figures) {
    const int64_t least_bytes = 1000000;
    return figures->peak_bytes >= nbp_larger(least_bytes, profile->peak_bytes / 50) ||
           figures->device_peak_bytes >= least_bytes;
}

/* What the shares of such rows are of, so that they add up to no more than the whole. */
static inline int64_t nbp_whole_with(const nbp_totals *totals, int64_t sum_ns) {
    return nbp_plus(totals->whole_ns, nbp_minus(sum_ns, totals->recorded_ns));
}

#endif
