/* An IPython that knows one prompt, `>>> `, and one variable, `path`. What it is asked to
 * translate comes back in angle brackets, and it quotes without escaping. */
#ifndef NBP_TESTS_UNIT_CELL_INTERPRETER_DOUBLE_H
#define NBP_TESTS_UNIT_CELL_INTERPRETER_DOUBLE_H

#include <ctype.h>

#include "magics/cell/interpreter.h"

static bool double_clean(void *context, nbp_span text, nbp_text *out, nbp_error *error) {
    (void)context, (void)error;
    while (!nbp_span_is_empty(text)) {
        nbp_take_prefix(&text, ">>> ");
        nbp_span_append(out, nbp_take_line(&text));
    }
    return true;
}

static bool enclose(const char *opening, nbp_span text, const char *closing, nbp_text *out) {
    nbp_text_add(out, opening);
    nbp_span_append(out, text);
    nbp_text_add(out, closing);
    return true;
}

static bool double_to_python(void *context, nbp_span text, nbp_text *out, nbp_error *error) {
    (void)context, (void)error;
    return enclose("<", text, ">", out);
}

static bool double_quote(void *context, nbp_span text, nbp_text *out, nbp_error *error) {
    (void)context, (void)error;
    return enclose("'", text, "'", out);
}

static bool double_look_up(void *context, nbp_span name, nbp_text *out, bool *is_found,
                           nbp_error *error) {
    (void)context, (void)error;
    *is_found = nbp_span_equals(name, nbp_span_of("path"));
    nbp_text_add(out, *is_found ? "my #1" : "");
    return true;
}

static bool double_is_word(uint32_t code_point) {
    return code_point >= 0x80 ? !nbp_is_space(code_point)
                              : code_point == '_' || isalnum((int)code_point);
}

static const nbp_interpreter interpreter_double = {
    NULL, double_clean, double_to_python, double_quote, double_look_up, double_is_word,
};

#endif
