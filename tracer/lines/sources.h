/* The traced source: its rows in the report, and the plan of each code object compiled from it.
 *
 * Changed under the GIL and nbp_threads_lock together; read under either. */
#ifndef NBP_TRACER_LINES_SOURCES_H
#define NBP_TRACER_LINES_SOURCES_H

#include "tracer/lines/plan/plan.h"

typedef struct {
    const char *file, *text;
    int32_t line;
    uint32_t listing;     /* the first row of its cell or file. Rows may join one at any time */
    bool is_undercounted; /* it also ran without probes */
    bool is_traced;       /* so that if nothing was seen here, nothing ran */
    bool is_hot;          /* a probe on it has stopped reading the clock. Changed under the lock */
    int64_t in_callback_ticks; /* of the samples that were left out here. Changed under the lock */
    uint64_t last_walk;        /* chains.c's */
    int64_t await_ticks, awaiting_since_ticks, awaiting;
} nbp_source_row;

/* A zeroed one is empty. */
typedef struct {
    NBP_ARRAY(nbp_source_row) rows;
    nbp_map plans; /* by the address of a code object, which the owner keeps alive */
    nbp_names names;
} nbp_sources;

/* Makes what grows under the lock grow in `arena`. */
void nbp_sources_use_arena(nbp_sources *sources, nbp_arena *arena);

/* These return false when memory runs out. The second takes `plan` over either way. */
bool nbp_sources_add_row(nbp_sources *sources, const char *file, uint32_t listing, int32_t line,
                         const char *text);
bool nbp_sources_add_plan(nbp_sources *sources, const void *code, nbp_plan *plan);

static inline nbp_plan *nbp_sources_plan(const nbp_sources *sources, const void *code) {
    return (nbp_plan *)(uintptr_t)nbp_map_get(&sources->plans, (uintptr_t)code);
}

/* For a loop up to `plans.capacity`. NULL for most `slot`s. */
static inline nbp_plan *nbp_sources_plan_in(const nbp_sources *sources, size_t slot) {
    return (nbp_plan *)(uintptr_t)sources->plans.slots[slot].value;
}

/* NULL for untraced code, and for a frame that has not begun. */
static inline nbp_unit *nbp_plan_unit(const nbp_plan *plan, size_t unit) {
    return plan && unit < plan->unit_count ? &plan->units[unit] : NULL;
}

void nbp_sources_free(nbp_sources *sources);

#endif
