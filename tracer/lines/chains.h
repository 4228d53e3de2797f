/* A chain is the traced lines on a thread's stack, innermost first and each only once. Time in a
 * chain is self time of its first line and total time of them all, so recursion counts once.
 *
 * The chains of samples and sites also hold inner lines: the other lines of own code on the stack.
 * Their rows have NBP_INNER_LINE set. The traced lines of such a chain count as if it had none.
 *
 * Timed probes, samples and device launches all find their chain from the real frames. There is no
 * shadow stack to fall out of step. Needs nbp_threads_lock, and no GIL. */
#ifndef NBP_TRACER_LINES_CHAINS_H
#define NBP_TRACER_LINES_CHAINS_H

#include "tracer/lines/sources.h"
#include "tracer/recording/stack.h"

enum {
    NBP_MOST_CHAINS = 1 << 19
};

#define NBP_INNER_LINE (UINT32_C(1) << 30)

static inline bool nbp_is_inner_line(uint32_t row) {
    return row != NBP_NOWHERE && (row & NBP_INNER_LINE);
}

typedef struct {
    const char *file; /* kept by whoever added it */
    int32_t line;
    uint64_t last_walk;
} nbp_inner_line;

typedef struct {
    uint32_t shorter;            /* the chain without its outermost line */
    uint32_t outer_row;          /* that line */
    uint32_t inner_row;          /* its innermost traced line, or NBP_NOWHERE */
    uint32_t first_row;          /* its innermost line of either kind */
    uint32_t traced;             /* the chain of its traced lines alone */
    int64_t idle_probe_ticks[2]; /* already taken off each of its strata; see nbp_thread */
    int64_t delay_ticks[2];      /* likewise, of the probes of other threads */
} nbp_chain;

typedef struct {
    nbp_sources *sources;
    NBP_ARRAY(nbp_chain) all; /* chain 0 is empty */
    NBP_ARRAY(int64_t) ticks; /* by stratum: two for each chain */
    nbp_map index;            /* by (shorter, outer_row) */
    NBP_ARRAY(nbp_inner_line) inner_lines;
    nbp_map inner_index; /* by file and line, to a position plus one */
    uint64_t walks;
    bool is_full; /* some chains were cut short */
} nbp_chains;

/* It grows in the arena of `sources`. Returns false when memory runs out. */
bool nbp_chains_init(nbp_chains *chains, nbp_sources *sources);
void nbp_chains_free(nbp_chains *chains);

/* The chains and their lines, to be read after the lock is released. It has no ticks or indexes of
 * its own. `chains` points at `sources`, so it must not be moved. */
typedef struct {
    nbp_chains chains;
    nbp_sources sources;
} nbp_chains_snapshot;

/* The copy lives in `arena`. Returns false when memory runs out. */
bool nbp_chains_copy(const nbp_chains *chains, nbp_chains_snapshot *copy, nbp_arena *arena);

/* `top`, unless NULL, gets the stack's first frame. */
uint32_t nbp_chains_find(nbp_chains *chains, nbp_stack *stack, nbp_frame *top);

/* The row of an inner line, or NBP_NOWHERE when there is no room. Equal files must share an
 * address. */
uint32_t nbp_chains_inner_line(nbp_chains *chains, const char *file, int32_t line);

/* To build a chain by hand: begin a walk, then add its rows to chain 0, innermost first. */
static inline void nbp_chains_begin_walk(nbp_chains *chains) {
    chains->walks++;
}
uint32_t nbp_chains_add(nbp_chains *chains, uint32_t chain, uint32_t row);

/* Within a walk: adds all rows of `outer`. */
uint32_t nbp_chains_join(nbp_chains *chains, uint32_t chain, uint32_t outer);

/* An inner line has no text. */
static inline nbp_source_row nbp_chains_line(const nbp_chains *chains, uint32_t row) {
    if (!nbp_is_inner_line(row)) {
        return chains->sources->rows.items[row];
    }
    const nbp_inner_line *inner = &chains->inner_lines.items[row - NBP_INNER_LINE];
    return (nbp_source_row){.file = inner->file, .text = "", .line = inner->line};
}

static inline bool nbp_chain_is_hot(const nbp_chains *chains, uint32_t chain) {
    uint32_t row = chains->all.items[chain].inner_row;
    return row != NBP_NOWHERE && chains->sources->rows.items[row].is_hot;
}

#endif
