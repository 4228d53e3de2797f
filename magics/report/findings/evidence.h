/* What was measured about one finding, from which its text and its advice follow.
 * One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_EVIDENCE_H
#define NBP_MAGICS_REPORT_FINDINGS_EVIDENCE_H

#include "magics/report/findings/costs.h"
#include "magics/report/findings/expression.h"

typedef struct {
    const nbp_costs *costs;
    const nbp_profile *profile;
    const nbp_line_costs *line;
    nbp_found cause;
    int64_t ns;
    const nbp_frame_row *frame; /* the stack with most of the time; NULL if there is none */
    /* What that frame ran. Empty unless it has at least half of the line's time for this cause. */
    nbp_expression expression;
    int64_t expression_ns;
    /* Likewise, but a lambda or a comprehension counts as the call around it on the same line. */
    nbp_expression outer;
    int64_t outer_ns; /* its part of `ns` */
    bool is_mixed;    /* over a fifth of the time went to the rest of the line */
} nbp_evidence;

nbp_evidence nbp_evidence_for(const nbp_costs *costs, const nbp_line_costs *line, nbp_found cause,
                              int64_t ns);

static inline const nbp_frame_row *nbp_frame_at(const nbp_profile *profile, int64_t index) {
    return index >= 0 ? &profile->frames.items[index] : NULL;
}

static inline const nbp_line_costs *nbp_line_of(const nbp_costs *costs,
                                                const nbp_frame_row *frame) {
    return &costs->lines.items[costs->line_of_frame.items[frame - costs->profile->frames.items]];
}

#endif
