#include "magics/cell/variables.h"

#include <string.h>

static bool is_one_of(uint32_t code_point, const char *characters) {
    return code_point && code_point < 0x80 && strchr(characters, (int)code_point);
}

/* A quote or a bracket may be where a statement starts. */
static bool is_plain(uint32_t code_point) {
    return !nbp_is_space(code_point) && !is_one_of(code_point, "\"'([");
}

static bool take_quoted(nbp_span *rest, const char *quote) {
    nbp_span ahead = *rest;
    if (!nbp_take_prefix(&ahead, quote)) {
        return false;
    }
    nbp_take_until(&ahead, *quote);
    bool is_closed = nbp_take_prefix(&ahead, quote);
    *rest = is_closed ? ahead : *rest;
    return is_closed;
}

/* Takes the word after a flag, if it can be that flag's value. */
static void take_value(nbp_span *rest) {
    nbp_span ahead = *rest;
    if (nbp_span_is_empty(nbp_take_while(&ahead, nbp_is_space)) ||
        nbp_span_starts_with(ahead, "-") || nbp_span_starts_with(ahead, "#")) {
        return;
    }
    if (take_quoted(&ahead, "\"") || take_quoted(&ahead, "'") ||
        !nbp_span_is_empty(nbp_take_while(&ahead, is_plain))) {
        nbp_span next = ahead;
        if (nbp_span_is_empty(next) || nbp_is_space(nbp_take_character(&next))) {
            *rest = ahead;
        }
    }
}

static nbp_span take_options(nbp_span *rest) {
    for (const char *start = rest->start;; take_value(rest)) {
        nbp_span ahead = nbp_span_strip_start(*rest);
        if (!nbp_take_prefix(&ahead, "-") || nbp_span_is_empty(nbp_take_while(&ahead, is_plain))) {
            return (nbp_span){start, rest->start};
        }
        *rest = ahead;
    }
}

static bool take_variable(nbp_span *rest, nbp_character_test *is_word, nbp_span *name) {
    nbp_span ahead = *rest;
    bool has_dollar = nbp_take_prefix(&ahead, "$"), has_brace = nbp_take_prefix(&ahead, "{");
    if (!has_dollar && !has_brace) {
        return false;
    }
    *name = nbp_take_while(&ahead, is_word);
    if (nbp_span_is_empty(*name) || (has_brace && !nbp_take_prefix(&ahead, "}"))) {
        return false;
    }
    *rest = ahead;
    return true;
}

static bool append_value(nbp_span name, const nbp_interpreter *interpreter, nbp_text *out,
                         bool *is_found, nbp_error *error) {
    nbp_text value = {0};
    bool done = interpreter->look_up(interpreter->context, name, &value, is_found, error);
    for (size_t at = 0; at < value.size_bytes; at++) {
        nbp_text_add(out, is_one_of((unsigned char)value.bytes[at], " \"'\\#") ? "\\" : "");
        nbp_text_append(out, value.bytes + at, 1);
    }
    out->failed |= value.failed;
    nbp_text_free(&value);
    return done;
}

bool nbp_expand_variables(nbp_span line, const nbp_interpreter *interpreter, nbp_text *out,
                          nbp_error *error) {
    for (nbp_span options = take_options(&line), name; !nbp_span_is_empty(options);) {
        const char *start = options.start;
        bool is_found = false;
        if (take_variable(&options, interpreter->is_word, &name)) {
            if (!append_value(name, interpreter, out, &is_found, error)) {
                return false;
            }
        } else if (!take_quoted(&options, "'")) {
            nbp_take_character(&options);
        }
        if (!is_found) {
            nbp_span_append(out, (nbp_span){start, options.start});
        }
    }
    nbp_span_append(out, line);
    return !out->failed || nbp_fail_memory(error);
}
