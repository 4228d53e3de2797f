/* A part of a cell's text, and Python's rules for its white space and its lines.
 *
 * The text is UTF-8, and may hold NULs and lone surrogates, as a Python string may. Other bytes are
 * read safely, as some character. A span owns nothing. Any thread, no GIL. */
#ifndef NBP_MAGICS_CELL_SPAN_H
#define NBP_MAGICS_CELL_SPAN_H

#include <stdint.h>

#include "base/array.h"
#include "base/text.h"

typedef struct {
    const char *start, *end;
} nbp_span;

typedef NBP_ARRAY(nbp_span) nbp_spans;
typedef bool nbp_character_test(uint32_t code_point);

nbp_span nbp_span_of(const char *string);
nbp_span nbp_span_of_text(const nbp_text *text);
void nbp_span_append(nbp_text *text, nbp_span span);

static inline size_t nbp_span_bytes(nbp_span span) {
    return (size_t)(span.end - span.start);
}

static inline bool nbp_span_is_empty(nbp_span span) {
    return span.start == span.end;
}

bool nbp_span_equals(nbp_span one, nbp_span other);
bool nbp_span_starts_with(nbp_span span, const char *prefix);
bool nbp_span_ends_with(nbp_span span, const char *suffix);
bool nbp_span_contains(nbp_span span, const char *string);

/* As `str.isspace`, `str.lstrip` and `str.rstrip`. */
bool nbp_is_space(uint32_t code_point);
nbp_span nbp_span_strip_start(nbp_span span);
nbp_span nbp_span_strip_end(nbp_span span);

/* Each of these removes something from the start of `rest`. */
bool nbp_take_prefix(nbp_span *rest, const char *prefix);
uint32_t nbp_take_character(nbp_span *rest); /* `rest` must not be empty */
nbp_span nbp_take_while(nbp_span *rest, nbp_character_test *test);
nbp_span nbp_take_until(nbp_span *rest, char stop); /* all of it, if there is no `stop` */
/* With its end, which is \n, \r\n or \r. A form feed ends no line in Python. */
nbp_span nbp_take_line(nbp_span *rest);
size_t nbp_take_blank_lines(nbp_span *rest); /* returns how many */

#endif
