/* A chain is the traced lines on a thread's stack, innermost first and each only once. Time in a
 * chain is self time of its first line and total time of them all, so recursion counts once.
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

typedef struct {
    uint32_t shorter;   /* the chain without its outermost line */
    uint32_t outer_row; /* that line */
    uint32_t inner_row;
    int64_t idle_probe_ticks[2]; /* already taken off each of its strata; see nbp_thread */
    int64_t delay_ticks[2];      /* likewise, of the probes of other threads */
} nbp_chain;

typedef struct {
    nbp_sources *sources;
    NBP_ARRAY(nbp_chain) all; /* chain 0 is empty */
    NBP_ARRAY(int64_t) ticks; /* by stratum: two for each chain */
    nbp_map index;            /* by (shorter, outer_row) */
    uint64_t walks;
    bool is_full; /* some chains were cut short */
} nbp_chains;

/* It grows in the arena of `sources`. Returns false when memory runs out. */
bool nbp_chains_init(nbp_chains *chains, nbp_sources *sources);
void nbp_chains_free(nbp_chains *chains);

/* `top`, unless NULL, gets the stack's first frame. */
uint32_t nbp_chains_find(nbp_chains *chains, nbp_stack *stack, nbp_frame *top);

static inline bool nbp_chain_is_hot(const nbp_chains *chains, uint32_t chain) {
    return chain && chains->sources->rows.items[chains->all.items[chain].inner_row].is_hot;
}

#endif
