#include "tracer/lines/plan/marks.h"

typedef struct {
    uint32_t instruction, statement;
} entry;

/* The statements that the depth-first path has entered so far. The compiler copies some statements
 * (a `finally` body, a short exit) and returns to others (the end of a `with`), so a start is
 * where a path meets a statement for the first time. */
typedef struct {
    NBP_ARRAY(entry) steps;
    nbp_map entered; /* from a statement to OFF_PATH or ON_PATH */
} path;

enum {
    OFF_PATH = 1,
    ON_PATH = 2
};

static bool add_mark(nbp_marks *marks, const nbp_statements *statements, uint32_t instruction,
                     uint32_t statement, bool is_retest) {
    const nbp_statement *owner = &statements->all.items[statement];
    uint32_t row = nbp_statements_row(statements, owner->line);
    if (row == NBP_NOWHERE || owner->kind == NBP_STATEMENT_UNCOUNTED) {
        return true;
    }
    nbp_mark *mark = nbp_array_push(marks);
    if (mark) {
        *mark = (nbp_mark){instruction, statement, row, is_retest};
    }
    return mark;
}

static bool step_to(path *walk, uint32_t instruction, uint32_t statement) {
    entry *step = nbp_array_push(&walk->steps);
    if (step) {
        *step = (entry){instruction, statement};
    }
    return step && nbp_map_put(&walk->entered, statement, ON_PATH);
}

static bool back_up_to(path *walk, uint32_t instruction) {
    bool ok = true;
    while (walk->steps.count &&
           walk->steps.items[walk->steps.count - 1].instruction != instruction) {
        ok &=
            nbp_map_put(&walk->entered, walk->steps.items[--walk->steps.count].statement, OFF_PATH);
    }
    return ok;
}

static bool is_retest(const nbp_flow *flow, const nbp_statements *statements, uint32_t at) {
    const nbp_instruction *instruction = &flow->instructions.items[at];
    if (statements->all.items[instruction->statement].kind != NBP_STATEMENT_LOOP) {
        return false;
    }
    for (uint32_t nth = 0; nth < instruction->source_count; nth++) {
        uint32_t source = flow->instructions.items[nbp_flow_source(flow, at, nth)].statement;
        if (source != instruction->statement &&
            nbp_statements_within(statements, source, instruction->statement)) {
            return true;
        }
    }
    return false;
}

/* The re-raise after a `finally` may take the place of the instruction before it. Another branch
 * that jumps there does not start that statement. */
static bool only_ends(const nbp_flow *flow, const nbp_statements *statements, uint32_t at,
                      uint32_t statement) {
    const nbp_instruction *instruction = &flow->instructions.items[at];
    return (instruction->traits & NBP_RERAISES) &&
           nbp_statements_within(statements, instruction[-1].statement, statement);
}

bool nbp_marks_find(nbp_marks *marks, const nbp_flow *flow, const nbp_statements *statements) {
    path walk = {0};
    bool ok = true;
    for (size_t nth = 0; ok && nth < flow->order.count; nth++) {
        uint32_t at = flow->order.items[nth];
        const nbp_instruction *instruction = &flow->instructions.items[at];
        ok = back_up_to(&walk, instruction->visited_from) && step_to(&walk, at, NBP_NOWHERE);
        for (uint32_t statement = instruction->statement;
             ok && statement != NBP_NOWHERE &&
             nbp_statements_run_by(statements, statement, flow->name, flow->first_line);
             statement = statements->all.items[statement].parent) {
            if (nbp_map_get(&walk.entered, statement) == ON_PATH) {
                if (statement == instruction->statement && is_retest(flow, statements, at)) {
                    ok = add_mark(marks, statements, at, statement, true);
                }
                break;
            }
            ok = step_to(&walk, at, statement) &&
                 (only_ends(flow, statements, at, statement) ||
                  add_mark(marks, statements, at, statement, false));
        }
    }
    nbp_array_free(&walk.steps);
    nbp_map_free(&walk.entered);
    return ok;
}

bool nbp_mark_counts_from(const nbp_mark *mark, const nbp_flow *flow,
                          const nbp_statements *statements, uint32_t source) {
    uint32_t from = flow->instructions.items[source].statement;
    if (mark->is_retest) {
        return from != mark->statement;
    }
    return statements->all.items[mark->statement].kind != NBP_STATEMENT_ONE_LINE_LOOP ||
           !nbp_statements_within(statements, from, mark->statement);
}
