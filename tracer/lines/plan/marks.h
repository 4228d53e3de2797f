/* Which instructions mean a hit, by the rules in docs/numbers.md.
 *
 * Python's own line events differ from version to version, and fire again within a statement. So a
 * hit is defined on the graph: reaching the first instruction of a statement, or coming back from a
 * loop's body to its header. No GIL. */
#ifndef NBP_TRACER_LINES_PLAN_MARKS_H
#define NBP_TRACER_LINES_PLAN_MARKS_H

#include "tracer/lines/plan/flow.h"

typedef struct {
    uint32_t instruction, statement, row;
    bool is_retest; /* otherwise the statement's start */
} nbp_mark;

typedef NBP_ARRAY(nbp_mark) nbp_marks;

/* Returns false when memory runs out. */
bool nbp_marks_find(nbp_marks *marks, const nbp_flow *flow, const nbp_statements *statements);

/* Whether reaching the mark from `source` is a hit. */
bool nbp_mark_counts_from(const nbp_mark *mark, const nbp_flow *flow,
                          const nbp_statements *statements, uint32_t source);

#endif
