/* What reading a cell must ask of IPython and Python. The binding fills this in, and the tests
 * have a double. It is called on the caller's thread. */
#ifndef NBP_MAGICS_CELL_INTERPRETER_H
#define NBP_MAGICS_CELL_INTERPRETER_H

#include "base/error.h"
#include "magics/cell/span.h"

/* Appends what it makes of `text` to `out`, whose `failed` the caller checks. */
typedef bool nbp_rewrite(void *context, nbp_span text, nbp_text *out, nbp_error *error);

typedef struct {
    void *context;
    nbp_rewrite *clean;     /* removes the indentation and the prompts of pasted code */
    nbp_rewrite *to_python; /* replaces IPython's syntax, and moves no statement to another line */
    nbp_rewrite *quote;     /* as `repr` */
    /* Appends the value of the variable `name`, if there is one. */
    bool (*look_up)(void *context, nbp_span name, nbp_text *out, bool *is_found, nbp_error *error);
    nbp_character_test *is_word; /* a letter, a digit or an underscore, in any script */
} nbp_interpreter;

#endif
