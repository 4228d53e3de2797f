/* A run's elapsed time by line, summed from its moments. One thread, no GIL.
 *
 * A moment belongs to a "caller": the innermost traced line of its stack or, in a profile without
 * traced lines, the outermost line. If the stack ends on another line, it also belongs to that
 * inner line, under the caller. The lines in between get nothing. */
#ifndef NBP_MAGICS_REPORT_VIEWS_ELAPSED_H
#define NBP_MAGICS_REPORT_VIEWS_ELAPSED_H

#include "magics/report/format/slices.h"

typedef struct {
    const nbp_frame_row *frame; /* any of those on the line */
    const nbp_line_row *row;    /* in `lines` or `inner_lines`; may be NULL */
    int64_t caller;             /* an index in the same array; NBP_NONE for a caller */
    int64_t ns, samples;        /* a caller's include those of its inner lines */
    nbp_slices slices;
} nbp_elapsed_line;

typedef struct {
    NBP_ARRAY(nbp_elapsed_line) lines;
    NBP_ARRAY(size_t) hottest; /* the indices of those that are worth a row, the longest first */
    nbp_map by_line;           /* see `key_of` */
    bool is_reliable;          /* there are enough samples to divide the whole run by them */
    int64_t result_ns, figures_ns; /* the two parts of the outputs' time */
} nbp_elapsed;

/* `elapsed` starts zeroed, and must be freed even when memory runs out and this returns false. */
bool nbp_elapsed_build(nbp_elapsed *elapsed, const nbp_profile *profile, bool follows_lines);
void nbp_elapsed_free(nbp_elapsed *elapsed);

/* NULL for a traced line that has no moment. */
const nbp_elapsed_line *nbp_elapsed_of(const nbp_elapsed *elapsed, const nbp_line_row *traced);

#endif
