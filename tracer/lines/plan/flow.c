#include "tracer/lines/plan/flow.h"

#include <stdlib.h>

unsigned nbp_flow_targets(const nbp_flow *flow, uint32_t from, uint32_t targets[2]) {
    const nbp_instruction *instruction = &flow->instructions.items[from];
    unsigned count = 0;
    if ((instruction->traits & NBP_FALLS_THROUGH) && from + 1 < flow->instructions.count) {
        targets[count++] = from + 1;
    }
    if (instruction->jump != NBP_NOWHERE && !(count && instruction->jump == from + 1)) {
        targets[count++] = instruction->jump;
    }
    return count;
}

static void place(nbp_flow *flow, const nbp_statements *statements, uint32_t at) {
    nbp_instruction *instruction = &flow->instructions.items[at];
    if (instruction->visited_from == NBP_NOWHERE) {
        return;
    }
    const nbp_instruction *before = &flow->instructions.items[instruction->visited_from];
    if (instruction->span.line > 0) {
        instruction->statement = nbp_statements_owner(statements, instruction->span);
        instruction->row = nbp_statements_row(statements, instruction->span.line);
    } else {
        instruction->statement = before->statement;
        instruction->row = before->row;
    }
}

/* Starts at the first RESUME. What stands before it sets the frame up, at the caller's cost. */
static bool visit_all(nbp_flow *flow, const nbp_statements *statements) {
    typedef struct {
        uint32_t at, from;
    } step;
    nbp_instruction *all = flow->instructions.items;
    size_t count = flow->instructions.count, pending = 0;
    step *steps = calloc(count * 3 + 1, sizeof *steps);
    bool *visited = calloc(count + 1, sizeof *visited), ok = steps && visited;
    for (uint32_t at = 0; ok && at < count && !pending; at++) {
        if (all[at].traits & NBP_ENTERS_FRAME) {
            steps[pending++] = (step){at, NBP_NOWHERE};
        }
    }
    while (ok && pending) {
        step next = steps[--pending];
        if (visited[next.at]) {
            continue;
        }
        visited[next.at] = true;
        all[next.at].visited_from = next.from;
        place(flow, statements, next.at);
        uint32_t *slot = nbp_array_push(&flow->order), targets[2];
        if (!slot) {
            ok = false;
            break;
        }
        *slot = next.at;
        if (all[next.at].handler != NBP_NOWHERE) {
            all[all[next.at].handler].is_handler = true;
            steps[pending++] = (step){all[next.at].handler, next.at};
        }
        for (unsigned left = nbp_flow_targets(flow, next.at, targets); left--;) {
            all[targets[left]].source_count++;
            steps[pending++] = (step){targets[left], next.at};
        }
    }
    free(steps);
    free(visited);
    return ok;
}

bool nbp_flow_link(nbp_flow *flow, const nbp_statements *statements) {
    nbp_instruction *all = flow->instructions.items;
    for (size_t at = 0; at < flow->instructions.count; at++) {
        all[at].visited_from = all[at].statement = all[at].row = NBP_NOWHERE;
        /* An unknown opcode may jump anywhere, so nothing is out of reach. */
        all[at].traits |= flow->has_unknown_opcode ? NBP_FALLS_THROUGH : 0;
    }
    flow->sources = calloc(flow->instructions.count * 2 + 1, sizeof *flow->sources);
    if (!flow->sources || !visit_all(flow, statements)) {
        return false;
    }
    uint32_t used = 0;
    for (size_t at = 0; at < flow->instructions.count; at++) {
        all[at].first_source = used;
        used += all[at].source_count;
        all[at].source_count = 0;
    }
    for (size_t nth = 0; nth < flow->order.count; nth++) {
        uint32_t from = flow->order.items[nth], targets[2];
        for (unsigned left = nbp_flow_targets(flow, from, targets); left--;) {
            nbp_instruction *target = &all[targets[left]];
            flow->sources[target->first_source + target->source_count++] = from;
        }
    }
    return true;
}

void nbp_flow_free(nbp_flow *flow) {
    nbp_array_free(&flow->instructions);
    nbp_array_free(&flow->order);
    free(flow->sources);
    flow->sources = NULL;
}
