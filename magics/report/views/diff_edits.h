/* Finds the edits in a diff of lines: which new line replaced which one that is gone.
 * Any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_VIEWS_DIFF_EDITS_H
#define NBP_MAGICS_REPORT_VIEWS_DIFF_EDITS_H

#include "tracer/profile/diff.h"

/* Makes each such pair one row, where the new line stood. `rows` is a copy of one of the diff's two
 * tables of lines. Returns how many rows are left. */
size_t nbp_join_edits(const nbp_diff *diff, nbp_diff_table table, nbp_diff_row *rows);

#endif
