/* The sums of a profile that every part of its report measures against. Any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_TOTALS_H
#define NBP_MAGICS_REPORT_FINDINGS_TOTALS_H

#include "magics/report/writers/sheet.h"
#include "tracer/profile/figures.h"

typedef struct {
    const nbp_profile *profile;
    int64_t run_ns;   /* the wall time less the probes' cost */
    int64_t whole_ns; /* what shares are of: run_ns, or more where threads ran side by side */
    int64_t device_ns, wait_ns, launches;
    int64_t launching_ns; /* the host's time, waits apart, on rows that launched work themselves */
    bool has_device_work;
} nbp_totals;

nbp_totals nbp_total_up(const nbp_profile *profile);

/* Whether `own_ns`, the time under the user's own functions, is enough to tell where the run went.
 * A library's own threads are then no part of the answer: as a rule they only wait, as those of
 * tqdm and of a process pool do. */
static inline bool nbp_own_code_explains(const nbp_totals *totals, int64_t own_ns) {
    return own_ns > totals->run_ns / 2 && totals->whole_ns - own_ns > totals->whole_ns / 10;
}

/* Fills the columns of a line's or a function's figures, its share and bars, and the row's tone. */
void nbp_fill_figures(nbp_row *row, const nbp_totals *totals, const nbp_figures *figures);
void nbp_fill_spread(nbp_row *row, const nbp_spread *ranks);

#endif
