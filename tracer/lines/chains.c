#include "tracer/lines/chains.h"

static bool add(nbp_chains *chains, nbp_chain filled) {
    while (chains->ticks.count < (chains->all.count + 1) * 2) {
        if (!nbp_array_push(&chains->ticks)) {
            return false;
        }
    }
    nbp_chain *chain = nbp_array_push(&chains->all);
    if (chain) {
        *chain = filled;
    }
    return chain;
}

bool nbp_chains_init(nbp_chains *chains, nbp_sources *sources) {
    *chains = (nbp_chains){.sources = sources};
    chains->all.arena = chains->ticks.arena = chains->index.arena = sources->rows.arena;
    return add(chains, (nbp_chain){.outer_row = NBP_NOWHERE, .inner_row = NBP_NOWHERE});
}

void nbp_chains_free(nbp_chains *chains) {
    nbp_array_free(&chains->all);
    nbp_array_free(&chains->ticks);
    nbp_map_free(&chains->index);
}

static uint32_t extend(nbp_chains *chains, uint32_t chain, uint32_t row) {
    uint64_t key = nbp_map_pair(chain, row), longer = nbp_map_get(&chains->index, key);
    if (longer) {
        return (uint32_t)longer;
    }
    /* A line's self time needs only its chain of one, so those have no limit. */
    nbp_chain filled = {.shorter = chain,
                        .outer_row = row,
                        .inner_row = chain ? chains->all.items[chain].inner_row : row};
    if ((chain && chains->all.count >= NBP_MOST_CHAINS) || !add(chains, filled) ||
        !nbp_map_put(&chains->index, key, chains->all.count - 1)) {
        chains->is_full = true;
        return chain;
    }
    return (uint32_t)chains->all.count - 1;
}

uint32_t nbp_chains_find(nbp_chains *chains, nbp_stack *stack, nbp_frame *top) {
    uint64_t walk = ++chains->walks;
    uint32_t chain = 0;
    for (nbp_frame frame; stack->next(stack, &frame); top = NULL) {
        if (top) {
            *top = frame;
        }
        const nbp_plan *plan = nbp_sources_plan(chains->sources, frame.code);
        const nbp_unit *unit = nbp_plan_unit(plan, frame.unit);
        if (unit && unit->row != NBP_NOWHERE) {
            nbp_source_row *row = &chains->sources->rows.items[unit->row];
            if (row->last_walk != walk) {
                row->last_walk = walk;
                chain = extend(chains, chain, unit->row);
            }
        }
        if (plan && plan->is_top_level) {
            break;
        }
    }
    return chain;
}
