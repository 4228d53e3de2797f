#include "tracer/lines/plan/counters.h"

#include <stdlib.h>

enum {
    UNKNOWN,
    COUNTED,
    FROM_TARGETS,
    FROM_PREVIOUS,
};

/* A run of instructions with one way in and one way out, exceptions aside. */
typedef struct {
    uint32_t first, last;
} block;

static bool continues_block(const nbp_flow *flow, uint32_t at) {
    if (at == 0 || at >= flow->instructions.count || !nbp_flow_has_one_source(flow, at)) {
        return false;
    }
    const nbp_instruction *before = &flow->instructions.items[at - 1];
    return nbp_flow_source(flow, at, 0) == at - 1 && before->jump == NBP_NOWHERE;
}

static block block_around(const nbp_flow *flow, uint32_t at) {
    block around = {at, at};
    while (continues_block(flow, around.first)) {
        around.first--;
    }
    while (continues_block(flow, around.last + 1)) {
        around.last++;
    }
    return around;
}

/* A probed instruction is never specialised, so a trivial one is the best. */
static uint32_t best_to_probe(const nbp_flow *flow, block within) {
    uint32_t best = NBP_NOWHERE;
    for (uint32_t at = within.first; at <= within.last; at++) {
        unsigned traits = flow->instructions.items[at].traits;
        if (!(traits & NBP_UNPROBEABLE)) {
            if (traits & NBP_TRIVIAL) {
                return at;
            }
            best = at;
        }
    }
    return best;
}

/* Then the block needs no probe: a branch is the sum of its two sides. */
static bool follows_from_targets(const nbp_flow *flow, block within) {
    uint32_t targets[2];
    unsigned count = nbp_flow_targets(flow, within.last, targets);
    bool follows = count && !(flow->instructions.items[within.last].traits & NBP_LEAVES_UNSEEN);
    while (follows && count--) {
        follows = nbp_flow_has_one_source(flow, targets[count]) &&
                  best_to_probe(flow, block_around(flow, targets[count])) != NBP_NOWHERE;
    }
    return follows;
}

void nbp_counters_place(nbp_plan *plan, uint32_t instruction) {
    plan->derivations[instruction] = COUNTED;
    nbp_unit *unit = &plan->units[plan->flow.instructions.items[instruction].unit];
    unit->probe |= NBP_PROBE_COUNTS;
    unit->is_idle = unit->traits & NBP_TRIVIAL;
}

bool nbp_counters_need(nbp_plan *plan, uint32_t instruction) {
    const nbp_flow *flow = &plan->flow;
    NBP_ARRAY(uint32_t) pending = {0};
    bool ok = true;
    for (uint32_t at = instruction; ok; at = pending.items[--pending.count]) {
        if (plan->derivations[at] == UNKNOWN) {
            block around = block_around(flow, at);
            bool follows = follows_from_targets(flow, around);
            uint32_t probed = follows ? NBP_NOWHERE : best_to_probe(flow, around), targets[2];
            for (uint32_t each = around.first; each <= around.last; each++) {
                plan->derivations[each] = each < probed ? FROM_TARGETS : FROM_PREVIOUS;
            }
            if (probed != NBP_NOWHERE) {
                nbp_counters_place(plan, probed);
            }
            for (unsigned left = follows ? nbp_flow_targets(flow, around.last, targets) : 0;
                 ok && left--;) {
                uint32_t *slot = nbp_array_push(&pending);
                ok = slot;
                if (slot) {
                    *slot = targets[left];
                }
            }
        }
        if (!pending.count) {
            break;
        }
    }
    nbp_array_free(&pending);
    return ok;
}

int64_t nbp_counters_stops(const nbp_plan *plan, uint32_t instruction) {
    int64_t stops = 0;
    for (uint32_t unit = plan->flow.instructions.items[instruction].unit;
         unit < nbp_flow_end_unit(&plan->flow, instruction); unit++) {
        stops += plan->stops[unit];
    }
    return stops;
}

int64_t *nbp_counters_derive(const nbp_plan *plan) {
    const nbp_flow *flow = &plan->flow;
    int64_t *counts = calloc(flow->instructions.count + 1, sizeof *counts);
    for (uint32_t at = 0; counts && at < flow->instructions.count; at++) {
        if (plan->derivations[at] == COUNTED) {
            counts[at] = plan->units[flow->instructions.items[at].unit].count;
        } else if (plan->derivations[at] == FROM_PREVIOUS) {
            counts[at] = counts[at - 1] - nbp_counters_stops(plan, at - 1);
        }
    }
    /* A target with one source is visited after that source, so backwards it is known first. */
    for (size_t left = flow->order.count; counts && left--;) {
        uint32_t at = flow->order.items[left], targets[2];
        if (plan->derivations[at] == FROM_TARGETS) {
            counts[at] = nbp_counters_stops(plan, at);
            for (unsigned nth = nbp_flow_targets(flow, at, targets); nth--;) {
                counts[at] += counts[targets[nth]];
            }
        }
    }
    return counts;
}
