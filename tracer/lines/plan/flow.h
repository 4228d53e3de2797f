/* One code object as a graph of instructions, the same for every Python version.
 *
 * No GIL. tracer/cpython/bytecode.c fills it. */
#ifndef NBP_TRACER_LINES_PLAN_FLOW_H
#define NBP_TRACER_LINES_PLAN_FLOW_H

#include "tracer/lines/plan/statements.h"

enum {
    NBP_FALLS_THROUGH = 1 << 0,
    NBP_LEAVES_FRAME = 1 << 1,  /* a return or a yield */
    NBP_ENTERS_FRAME = 1 << 2,  /* the RESUME at the start or after a yield */
    NBP_AWAITS = 1 << 3,        /* the yield of an await, and the two instructions after it */
    NBP_UNPROBEABLE = 1 << 4,   /* the interpreter may step over it, or reports no event for it */
    NBP_TRIVIAL = 1 << 5,       /* takes next to no time, and loses nothing under a probe */
    NBP_ITERATES = 1 << 6,      /* may raise StopIteration and still go on */
    NBP_LEAVES_UNSEEN = 1 << 7, /* what follows may also be reached without it */
    NBP_RERAISES = 1 << 8,      /* ends a handler, and is no statement of its own */
};

typedef struct {
    uint32_t unit;          /* its first code unit; prefixes and caches belong to it */
    uint32_t jump, handler; /* instructions, or NBP_NOWHERE */
    unsigned traits;
    nbp_span span;

    /* nbp_flow_link fills these. */
    uint32_t first_source, source_count; /* in `sources` */
    uint32_t visited_from;               /* NBP_NOWHERE for the first and the unreachable */
    uint32_t statement, row;
    bool is_handler;
} nbp_instruction;

typedef struct {
    NBP_ARRAY(nbp_instruction) instructions;
    uint32_t unit_count;
    const char *name;
    int32_t first_line;
    bool has_unknown_opcode; /* so the graph may lack edges, and gives no counts */
    bool may_lack_a_pass;    /* Python 3.11 compiles some away */

    /* nbp_flow_link fills these. */
    uint32_t *sources;         /* whence each instruction is reached, exceptions aside */
    NBP_ARRAY(uint32_t) order; /* the reachable instructions, depth first */
} nbp_flow;

/* Also gives each instruction its statement and row. One that the compiler left without a place
 * takes those of the one before it. Returns false when memory runs out. */
bool nbp_flow_link(nbp_flow *flow, const nbp_statements *statements);

/* Fills `targets` with where control can go from `from`, exceptions aside. Returns how many. */
unsigned nbp_flow_targets(const nbp_flow *flow, uint32_t from, uint32_t targets[2]);

/* Whether `target` is reached from one instruction only. */
static inline bool nbp_flow_has_one_source(const nbp_flow *flow, uint32_t target) {
    const nbp_instruction *instruction = &flow->instructions.items[target];
    return instruction->source_count == 1 && !instruction->is_handler &&
           !(instruction->traits & NBP_ENTERS_FRAME);
}

static inline uint32_t nbp_flow_source(const nbp_flow *flow, uint32_t target, uint32_t nth) {
    return flow->sources[flow->instructions.items[target].first_source + nth];
}

/* The code unit after the last of `instruction`. */
static inline uint32_t nbp_flow_end_unit(const nbp_flow *flow, uint32_t instruction) {
    return instruction + 1 < flow->instructions.count
               ? flow->instructions.items[instruction + 1].unit
               : flow->unit_count;
}

void nbp_flow_free(nbp_flow *flow);

#endif
