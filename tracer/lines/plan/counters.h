/* Chooses the instructions to count, and derives the counts of the rest. No GIL. */
#ifndef NBP_TRACER_LINES_PLAN_COUNTERS_H
#define NBP_TRACER_LINES_PLAN_COUNTERS_H

#include "tracer/lines/plan/plan.h"

/* Makes the count of `instruction` derivable. Returns false when memory runs out. */
bool nbp_counters_need(nbp_plan *plan, uint32_t instruction);

/* Counts `instruction` itself. */
void nbp_counters_place(nbp_plan *plan, uint32_t instruction);

int64_t nbp_counters_stops(const nbp_plan *plan, uint32_t instruction);

/* How often each needed instruction began. The caller frees it. NULL when memory runs out. */
int64_t *nbp_counters_derive(const nbp_plan *plan);

#endif
