/* Where the probes stand in one code object, and how their counts become hits.
 *
 * Few instructions are counted. Control that enters an instruction also leaves it, unless an
 * exception or the recording's end stops it there, so the other counts can be derived: the line
 * after an `if` ran as often as its two branches together. Written under the GIL. */
#ifndef NBP_TRACER_LINES_PLAN_PLAN_H
#define NBP_TRACER_LINES_PLAN_PLAN_H

#include "tracer/lines/plan/flow.h"

/* What the probe on a code unit does. */
enum {
    NBP_PROBE_COUNTS = 1 << 0,
    NBP_PROBE_TIMES = 1 << 1, /* a line starts here, or the frame is left. Cleared once hot */
    NBP_PROBE_SUSPENDS = 1 << 2,
    NBP_PROBE_RESUMES = 1 << 3,
};

typedef struct {
    int64_t count;
    uint32_t row;
    uint8_t probe;
    uint8_t traits; /* the instruction's */
    bool is_idle;   /* it is counted and does next to nothing: a sample here fell in the probe */
    uint8_t timed_runs;
} nbp_unit;

_Static_assert(sizeof(nbp_unit) == 16, "four units to a cache line");

typedef enum {
    NBP_PLAN_ROWS,         /* no probes: it only tells which row a frame is on */
    NBP_PLAN_INSTRUCTIONS, /* a probe can stand on any instruction */
    NBP_PLAN_LINE_EVENTS,  /* only where Python 3.11 reports a line, which is cheaper there */
} nbp_plan_kind;

#define NBP_UNKNOWN_WEIGHT 0 /* of an instruction whose runs may or may not be hits */
#define NBP_UNKNOWN_HITS INT64_MIN
#define NBP_UNREADABLE_HITS (INT64_MIN + 1) /* its code has an unknown opcode */
#define NBP_UNCOUNTED_HITS (INT64_MIN + 2)  /* a timer saw the line run, and no counter did */

typedef struct {
    uint32_t row, instruction;
    int weight;
    bool less_stops; /* counts the runs that went on, not all that began */
} nbp_term;

typedef struct {
    nbp_unit *units;
    uint32_t unit_count;
    nbp_plan_kind kind;
    const char *file;  /* as the report names it */
    bool is_top_level; /* of the cell: nothing below its frame is traced */
    /* For each unit, the runs that began there and did not go on: an exception, or the end of the
     * recording. Less those that were under way there at its start. */
    int64_t *stops;
    nbp_flow flow;
    uint8_t *derivations; /* for each instruction */
    NBP_ARRAY(nbp_term) terms;
} nbp_plan;

/* Takes `flow` over. Falls back from line events to instructions where those would not be exact.
 * Returns NULL when memory runs out. */
nbp_plan *nbp_plan_new(nbp_flow *flow, const nbp_statements *statements, nbp_plan_kind kind);
void nbp_plan_destroy(nbp_plan **plan);

/* Adds to `hits`, which has an item for each row. Returns false when memory runs out. */
bool nbp_plan_add_hits(const nbp_plan *plan, int64_t *hits);

#endif
