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
    chains->inner_lines.arena = chains->inner_index.arena = sources->rows.arena;
    return add(
        chains,
        (nbp_chain){.outer_row = NBP_NOWHERE, .inner_row = NBP_NOWHERE, .first_row = NBP_NOWHERE});
}

void nbp_chains_free(nbp_chains *chains) {
    nbp_array_free(&chains->all);
    nbp_array_free(&chains->ticks);
    nbp_map_free(&chains->index);
    nbp_array_free(&chains->inner_lines);
    nbp_map_free(&chains->inner_index);
}

bool nbp_chains_copy(const nbp_chains *chains, nbp_chains_snapshot *copy, nbp_arena *arena) {
    *copy = (nbp_chains_snapshot){*chains, *chains->sources};
    copy->chains.sources = &copy->sources;
    return nbp_array_unshare(&copy->chains.all, arena) &&
           nbp_array_unshare(&copy->chains.inner_lines, arena) &&
           nbp_array_unshare(&copy->sources.rows, arena);
}

static uint32_t extend(nbp_chains *chains, uint32_t chain, uint32_t row) {
    uint64_t key = nbp_map_pair(chain, row), longer = nbp_map_get(&chains->index, key);
    if (longer) {
        return (uint32_t)longer;
    }
    nbp_chain from = chains->all.items[chain];
    bool is_traced = !nbp_is_inner_line(row),
         is_first_traced = is_traced && from.inner_row == NBP_NOWHERE;
    /* A line's self time needs only its chain of one, so those have no limit. */
    if (chain && chains->all.count >= NBP_MOST_CHAINS) {
        chains->is_full = true;
        return is_first_traced ? extend(chains, 0, row) : chain;
    }
    nbp_chain filled = {.shorter = chain,
                        .outer_row = row,
                        .inner_row = is_first_traced ? row : from.inner_row,
                        .first_row = chain ? from.first_row : row};
    filled.traced = !is_traced             ? from.traced
                    : from.traced != chain ? extend(chains, from.traced, row)
                                           : (uint32_t)chains->all.count;
    if (!add(chains, filled) || !nbp_map_put(&chains->index, key, chains->all.count - 1)) {
        chains->is_full = true;
        return chain;
    }
    return (uint32_t)chains->all.count - 1;
}

uint32_t nbp_chains_inner_line(nbp_chains *chains, const char *file, int32_t line) {
    uint64_t key = nbp_map_mix((uintptr_t)file, (uint32_t)line);
    uint64_t position = nbp_map_get(&chains->inner_index, key);
    if (!position) {
        nbp_inner_line *added = chains->inner_lines.count < NBP_MOST_CHAINS
                                    ? nbp_array_push(&chains->inner_lines)
                                    : NULL;
        position = chains->inner_lines.count;
        if (added) {
            *added = (nbp_inner_line){.file = file, .line = line};
        }
        if (!added || !nbp_map_put(&chains->inner_index, key, position)) {
            return NBP_NOWHERE;
        }
    }
    return NBP_INNER_LINE | (uint32_t)(position - 1);
}

uint32_t nbp_chains_add(nbp_chains *chains, uint32_t chain, uint32_t row) {
    if (row == NBP_NOWHERE) {
        return chain;
    }
    uint64_t *last_walk = nbp_is_inner_line(row)
                              ? &chains->inner_lines.items[row - NBP_INNER_LINE].last_walk
                              : &chains->sources->rows.items[row].last_walk;
    if (*last_walk == chains->walks) {
        return chain;
    }
    *last_walk = chains->walks;
    return extend(chains, chain, row);
}

uint32_t nbp_chains_join(nbp_chains *chains, uint32_t chain, uint32_t outer) {
    enum {
        MOST_ROWS = 64 /* the outermost ones, which include the cell's */
    };
    uint32_t rows[MOST_ROWS];
    size_t count = 0;
    for (; outer && count < MOST_ROWS; outer = chains->all.items[outer].shorter) {
        rows[count++] = chains->all.items[outer].outer_row;
    }
    while (count) {
        chain = nbp_chains_add(chains, chain, rows[--count]);
    }
    return chain;
}

uint32_t nbp_chains_find(nbp_chains *chains, nbp_stack *stack, nbp_frame *top) {
    nbp_chains_begin_walk(chains);
    uint32_t chain = 0;
    for (nbp_frame frame; stack->next(stack, &frame); top = NULL) {
        if (top) {
            *top = frame;
        }
        const nbp_plan *plan = nbp_sources_plan(chains->sources, frame.code);
        const nbp_unit *unit = nbp_plan_unit(plan, frame.unit);
        chain = unit ? nbp_chains_add(chains, chain, unit->row) : chain;
        if (plan && plan->is_top_level) {
            break;
        }
    }
    return chain;
}
