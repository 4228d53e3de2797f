#include "tracer/lines/plan/statements.h"

#include <string.h>

static int64_t place(int32_t line, int32_t column) {
    return (int64_t)line * INT32_MAX + column;
}

uint32_t nbp_statements_owner(const nbp_statements *statements, nbp_span span) {
    if (span.line <= 0) {
        return NBP_NOWHERE;
    }
    if (span.column < 0 || span.end_column < 0) {
        /* Any statement that reaches into the line will do. */
        span = (nbp_span){span.line, INT32_MAX - 1, span.line, 0};
    }
    const nbp_statement *all = statements->all.items;
    size_t low = 0, high = statements->all.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (place(all[middle].span.line, all[middle].span.column) <=
            place(span.line, span.column)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    uint32_t owner = low ? (uint32_t)low - 1 : NBP_NOWHERE;
    while (owner != NBP_NOWHERE && place(all[owner].span.end_line, all[owner].span.end_column) <
                                       place(span.end_line, span.end_column)) {
        owner = all[owner].parent;
    }
    return owner;
}

bool nbp_statements_within(const nbp_statements *statements, uint32_t inner, uint32_t outer) {
    while (inner != NBP_NOWHERE && inner > outer) {
        inner = statements->all.items[inner].parent;
    }
    return inner == outer;
}

bool nbp_statements_run_by(const nbp_statements *statements, uint32_t statement,
                           const char *code_name, int32_t first_line) {
    uint32_t scope = statements->all.items[statement].scope;
    if (scope == NBP_NOWHERE) {
        /* The second is IPython 7's name for it. */
        return strcmp(code_name, "<module>") == 0 || strstr(code_name, "<cell line") == code_name;
    }
    const nbp_statement *definition = &statements->all.items[scope];
    /* A decorator that compiles its function anew may leave the decorators out. */
    return definition->span.line <= first_line && first_line <= definition->line &&
           strcmp(definition->name, code_name) == 0;
}

void nbp_statements_free(nbp_statements *statements) {
    nbp_array_free(&statements->all);
    nbp_array_free(&statements->rows);
    nbp_names_free(&statements->names);
}
