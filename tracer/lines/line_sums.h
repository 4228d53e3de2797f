/* Rolls the tallies of chains up into those of their lines. No GIL. */
#ifndef NBP_TRACER_LINES_LINE_SUMS_H
#define NBP_TRACER_LINES_LINE_SUMS_H

#include "tracer/lines/chains.h"
#include "tracer/recording/tally.h"

typedef struct {
    nbp_tally self, total;
} nbp_line_sums;

/* Which line of a chain has its self time. */
typedef enum {
    NBP_SELF_TO_TRACED_LINE,
    NBP_SELF_TO_FIRST_LINE, /* which may be an inner one */
} nbp_self_rule;

/* The sums of the traced rows, followed by those of the inner lines. `ticks` has the strata that
 * `shares` divides. The caller frees the result. NULL when memory runs out. */
nbp_line_sums *nbp_line_sums_new(const nbp_chains *chains, const nbp_shares *shares,
                                 const int64_t *ticks, nbp_self_rule rule,
                                 const nbp_outcome *outcome);

static inline size_t nbp_line_sums_index(const nbp_chains *chains, uint32_t row) {
    return nbp_is_inner_line(row) ? chains->sources->rows.count + row - NBP_INNER_LINE : row;
}

#endif
