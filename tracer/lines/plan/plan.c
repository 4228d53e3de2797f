#include "tracer/lines/plan/plan.h"

#include "tracer/lines/plan/counters.h"
#include "tracer/lines/plan/marks.h"

#include <stdlib.h>

static bool add_term(nbp_plan *plan, nbp_term term) {
    nbp_term *slot = nbp_array_push(&plan->terms);
    if (!slot) {
        return false;
    }
    *slot = term;
    if (plan->kind == NBP_PLAN_LINE_EVENTS) {
        nbp_counters_place(plan, term.instruction);
        return true;
    }
    return nbp_counters_need(plan, term.instruction);
}

/* Takes off the runs that came to the mark from `source`: all that left it, less the other side. */
static bool subtract_edge(nbp_plan *plan, const nbp_mark *mark, uint32_t source) {
    uint32_t targets[2];
    if (nbp_flow_targets(&plan->flow, source, targets) == 2) {
        uint32_t other = targets[targets[0] == mark->instruction];
        if (!nbp_flow_has_one_source(&plan->flow, other)) {
            return true; /* only a loop whose body compiles to nothing has such an edge */
        }
        if (!add_term(plan, (nbp_term){mark->row, other, 1, false})) {
            return false;
        }
    }
    return add_term(plan, (nbp_term){mark->row, source, -1, true});
}

/* Python 3.11 merges a `pass` that ends a `finally` into the re-raise after it, which other
 * branches reach too. */
static bool is_merged_away(const nbp_flow *flow, const nbp_mark *mark) {
    const nbp_instruction *target = &flow->instructions.items[mark->instruction];
    return (target->traits & NBP_RERAISES) &&
           (target->source_count > 1 ||
            (target[-1].jump == mark->instruction && (target[-1].traits & NBP_FALLS_THROUGH)));
}

/* At the end of a `with`, it lets one side of an empty `if` run on into the `pass` of the other. */
static bool is_side_of_empty_branch(const nbp_flow *flow, const nbp_mark *mark,
                                    const nbp_statements *statements) {
    const unsigned nop = NBP_TRIVIAL | NBP_FALLS_THROUGH;
    const nbp_instruction *branch = &flow->instructions.items[mark->instruction - 1];
    while (branch > flow->instructions.items && branch->jump == NBP_NOWHERE &&
           (branch->traits & nop) == nop) {
        branch--;
    }
    return flow->instructions.items[mark->instruction].traits & NBP_TRIVIAL &&
           branch->jump == mark->instruction && (branch->traits & NBP_FALLS_THROUGH) &&
           branch->statement != NBP_NOWHERE &&
           statements->all.items[mark->statement].parent == branch->statement;
}

static bool add_terms(nbp_plan *plan, const nbp_mark *mark, const nbp_statements *statements) {
    const nbp_flow *flow = &plan->flow;
    bool is_unknown = flow->may_lack_a_pass && (is_merged_away(flow, mark) ||
                                                is_side_of_empty_branch(flow, mark, statements));
    int weight = is_unknown ? NBP_UNKNOWN_WEIGHT : 1;
    bool ok = add_term(plan, (nbp_term){mark->row, mark->instruction, weight, false});
    uint32_t sources = flow->instructions.items[mark->instruction].source_count;
    for (uint32_t nth = 0; ok && plan->kind == NBP_PLAN_INSTRUCTIONS && nth < sources; nth++) {
        uint32_t source = nbp_flow_source(flow, mark->instruction, nth);
        ok = nbp_mark_counts_from(mark, flow, statements, source) ||
             subtract_edge(plan, mark, source);
    }
    return ok;
}

/* Python 3.11 reports a line at the start of a frame, when the line changes, and on a jump back. */
static bool line_events_match(const nbp_flow *flow, const nbp_mark *mark,
                              const nbp_statements *statements) {
    const nbp_instruction *target = &flow->instructions.items[mark->instruction];
    bool match = !target->is_handler;
    for (uint32_t nth = 0; match && nth < target->source_count; nth++) {
        uint32_t source = nbp_flow_source(flow, mark->instruction, nth);
        bool is_reported = source == flow->order.items[0] || source > mark->instruction ||
                           flow->instructions.items[source].span.line != target->span.line;
        match = is_reported == nbp_mark_counts_from(mark, flow, statements, source);
    }
    return match;
}

static bool place_counters(nbp_plan *plan, const nbp_statements *statements) {
    nbp_marks marks = {0};
    bool ok = nbp_marks_find(&marks, &plan->flow, statements);
    for (size_t at = 0; plan->kind == NBP_PLAN_LINE_EVENTS && at < marks.count; at++) {
        if (!line_events_match(&plan->flow, &marks.items[at], statements)) {
            plan->kind = NBP_PLAN_INSTRUCTIONS;
        }
    }
    for (size_t at = 0; ok && at < marks.count; at++) {
        ok = add_terms(plan, &marks.items[at], statements);
    }
    nbp_array_free(&marks);
    return ok;
}

static bool starts_line(const nbp_flow *flow, uint32_t at) {
    const nbp_instruction *all = flow->instructions.items;
    bool starts = all[at].is_handler || (all[at].traits & NBP_ENTERS_FRAME);
    for (uint32_t nth = 0; !starts && nth < all[at].source_count; nth++) {
        starts = all[nbp_flow_source(flow, at, nth)].row != all[at].row;
    }
    return starts;
}

static void place_timers(nbp_plan *plan) {
    const nbp_flow *flow = &plan->flow;
    bool is_owed = false; /* by an instruction that cannot be probed */
    for (uint32_t at = 0; at < flow->instructions.count; at++) {
        const nbp_instruction *instruction = &flow->instructions.items[at];
        nbp_unit *unit = &plan->units[instruction->unit];
        is_owed |= starts_line(flow, at) || (instruction->traits & NBP_LEAVES_FRAME);
        if (instruction->traits & NBP_UNPROBEABLE) {
            continue;
        }
        unit->probe |= is_owed ? NBP_PROBE_TIMES : 0;
        is_owed = false;
        if (instruction->traits & NBP_AWAITS) {
            unit->probe |=
                instruction->traits & NBP_LEAVES_FRAME ? NBP_PROBE_SUSPENDS : NBP_PROBE_RESUMES;
        }
    }
}

static void fill_units(nbp_plan *plan) {
    for (uint32_t at = 0; at < plan->flow.instructions.count; at++) {
        const nbp_instruction *instruction = &plan->flow.instructions.items[at];
        for (uint32_t unit = instruction->unit; unit < nbp_flow_end_unit(&plan->flow, at); unit++) {
            plan->units[unit].row = instruction->row;
            plan->units[unit].traits = (uint8_t)instruction->traits;
        }
    }
}

nbp_plan *nbp_plan_new(nbp_flow *flow, const nbp_statements *statements, nbp_plan_kind kind) {
    nbp_plan *plan = calloc(1, sizeof *plan);
    if (!plan) {
        nbp_flow_free(flow);
        return NULL;
    }
    plan->flow = *flow;
    *flow = (nbp_flow){0};
    plan->kind = kind;
    plan->unit_count = plan->flow.unit_count;
    plan->units = calloc(plan->unit_count + 1, sizeof *plan->units);
    plan->stops = calloc(plan->unit_count + 1, sizeof *plan->stops);
    plan->derivations = calloc(plan->flow.instructions.count + 1, sizeof *plan->derivations);
    bool ok =
        plan->units && plan->stops && plan->derivations && nbp_flow_link(&plan->flow, statements);
    if (ok) {
        fill_units(plan);
    }
    if (ok && kind != NBP_PLAN_ROWS) {
        place_timers(plan);
        ok = place_counters(plan, statements);
    }
    plan->flow.name = NULL; /* the caller's */
    if (!ok) {
        nbp_plan_destroy(&plan);
    }
    return plan;
}

void nbp_plan_destroy(nbp_plan **owner) {
    nbp_plan *plan = *owner;
    if (plan) {
        nbp_flow_free(&plan->flow);
        nbp_array_free(&plan->terms);
        free(plan->units);
        free(plan->stops);
        free(plan->derivations);
        free(plan);
        *owner = NULL;
    }
}

bool nbp_plan_add_hits(const nbp_plan *plan, int64_t *hits) {
    int64_t *counts = nbp_counters_derive(plan);
    if (!counts) {
        return false;
    }
    for (size_t at = 0; at < plan->terms.count; at++) {
        const nbp_term *term = &plan->terms.items[at];
        int64_t stops = term->less_stops ? nbp_counters_stops(plan, term->instruction) : 0;
        int64_t runs = counts[term->instruction] - stops, *sum = &hits[term->row];
        const nbp_unit *unit = &plan->units[plan->flow.instructions.items[term->instruction].unit];
        if (plan->flow.has_unknown_opcode) {
            *sum = NBP_UNREADABLE_HITS;
        } else if (runs && term->weight == NBP_UNKNOWN_WEIGHT) {
            *sum = NBP_UNKNOWN_HITS;
        } else if (term->weight > 0 && runs <= 0 && unit->timed_runs) {
            *sum = NBP_UNCOUNTED_HITS;
        } else if (*sum > NBP_UNCOUNTED_HITS) {
            *sum += term->weight * runs;
        }
    }
    free(counts);
    return true;
}
