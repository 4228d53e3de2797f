/* The statements of one source text, to tell which of them an instruction belongs to.
 *
 * No GIL. Read-only once filled. */
#ifndef NBP_TRACER_LINES_PLAN_STATEMENTS_H
#define NBP_TRACER_LINES_PLAN_STATEMENTS_H

#include "base/array.h"
#include "base/names.h"

/* In place of a statement, an instruction or a row. */
#define NBP_NOWHERE UINT32_MAX

/* Lines count from 1, and 0 is no line. Columns count bytes, and -1 is no column. */
typedef struct {
    int32_t line, column, end_line, end_column;
} nbp_span;

typedef enum {
    NBP_STATEMENT_PLAIN,
    NBP_STATEMENT_UNCOUNTED,
    NBP_STATEMENT_LOOP,          /* counts each test */
    NBP_STATEMENT_ONE_LINE_LOOP, /* counts once a run */
} nbp_statement_kind;

/* `except` and `case` clauses are statements here. One that is not the first on its line is part
 * of the one that is. */
typedef struct {
    nbp_span span; /* with its decorators and its body */
    int32_t line;  /* where its hits count */
    nbp_statement_kind kind;
    uint32_t parent;
    uint32_t scope;   /* the def or class whose code runs it; NBP_NOWHERE at the top level */
    const char *name; /* of a def or class */
} nbp_statement;

typedef struct {
    NBP_ARRAY(nbp_statement) all; /* in the order of the text */
    NBP_ARRAY(uint32_t) rows;     /* the report's row for each line, or NBP_NOWHERE */
    int32_t first_line;           /* the one that `rows` begins with */
    nbp_names names;
} nbp_statements;

/* The innermost statement that holds `span`. */
uint32_t nbp_statements_owner(const nbp_statements *statements, nbp_span span);

/* Whether `inner` is `outer` or stands in its body. */
bool nbp_statements_within(const nbp_statements *statements, uint32_t inner, uint32_t outer);

/* Whether the code object of this name and first line is the one that runs `statement`. A lambda
 * or a class body has instructions that lie within a statement of the code around it. */
bool nbp_statements_run_by(const nbp_statements *statements, uint32_t statement,
                           const char *code_name, int32_t first_line);

static inline uint32_t nbp_statements_row(const nbp_statements *statements, int32_t line) {
    size_t at = (size_t)((int64_t)line - statements->first_line);
    return line > 0 && at < statements->rows.count ? statements->rows.items[at] : NBP_NOWHERE;
}

void nbp_statements_free(nbp_statements *statements);

#endif
