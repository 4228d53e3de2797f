/* The report of %profile_cells: a session's cells, ranked by time. Any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_CELL_RANKING_H
#define NBP_MAGICS_REPORT_CELL_RANKING_H

#include "magics/report/report.h"

typedef struct {
    int64_t number;
    const char *title;
    const char *ending; /* "failed" or "interrupted"; empty for a cell that ran to its end */
    const nbp_profile *profile;
    int64_t resident_change_bytes; /* 0 where it is not known */
    int64_t earlier_number;        /* of its run before this one; otherwise NBP_NONE */
    int64_t earlier_ns;            /* NBP_NONE unless both ran to their ends */
} nbp_ranked_cell;

typedef struct {
    const nbp_ranked_cell *cells; /* the slowest first */
    size_t count;
    int64_t all_count, all_ns; /* with those that are not listed, and those that were dropped */
    int64_t dropped_count, dropped_ns;
} nbp_cell_ranking;

void nbp_render_cell_ranking(const nbp_cell_ranking *ranking, const nbp_report_request *request,
                             nbp_text *out);

#endif
