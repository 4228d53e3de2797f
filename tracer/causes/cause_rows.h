/* Turns what the cause tracer summed into figures and rows of a profile. No GIL.
 *
 * Both return false when memory runs out. */
#ifndef NBP_TRACER_CAUSES_CAUSE_ROWS_H
#define NBP_TRACER_CAUSES_CAUSE_ROWS_H

#include "tracer/causes/cause_tracer.h"
#include "tracer/lines/line_sums.h"

bool nbp_cause_figures_add(nbp_site_figures *figures, const nbp_cause_tracer *tracer,
                           double ns_per_tick, bool has_gc);

/* `inner_lines`, `frames` and `moments`. Without the line view, the cell's own lines are inner
 * lines too. Lines that were never traced get an empty source, and the number that Python has for
 * them. */
bool nbp_cause_rows_fill(nbp_profile *profile, const nbp_cause_tracer *tracer,
                         const nbp_chains *chains, const nbp_outcome *outcome);

#endif
