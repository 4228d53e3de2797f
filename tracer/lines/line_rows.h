/* Turns what the line tracer recorded into rows of a profile. After the stop; no GIL.
 *
 * Returns false when memory runs out. */
#ifndef NBP_TRACER_LINES_LINE_ROWS_H
#define NBP_TRACER_LINES_LINE_ROWS_H

#include "tracer/lines/line_tracer.h"
#include "tracer/recording/tally.h"

bool nbp_line_rows_fill(nbp_profile *profile, const nbp_line_tracer *tracer,
                        const nbp_outcome *outcome);

/* Once all rows that refer to lines are there: puts each listing's lines together, in order. */
bool nbp_line_rows_arrange(nbp_profile *profile, const nbp_sources *sources);

#endif
