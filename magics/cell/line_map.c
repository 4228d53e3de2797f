#include "magics/cell/line_map.h"

static bool is_continued(nbp_span line) {
    return nbp_span_ends_with(line, "\\\n");
}

static bool is_marked(const nbp_spans *python) {
    return python->count && nbp_span_starts_with(python->items[0], NBP_CELL_MARKER);
}

/* The index of the first typed line after those that became `line`, which start at `at`. */
static size_t after(nbp_span line, const nbp_spans *typed, size_t at) {
    /* A backslash that is still in the Python is Python's own, and joined nothing. */
    while (!is_continued(line) && at + 1 < typed->count && is_continued(typed->items[at])) {
        at++;
    }
    return at + 1;
}

void nbp_line_map_numbers(const nbp_spans *python, const nbp_spans *typed, size_t *numbers) {
    size_t at = 0;
    while (at < typed->count && nbp_span_is_empty(nbp_span_strip_start(typed->items[at]))) {
        at++;
    }
    for (size_t line = 0; line < python->count; line++) {
        numbers[line] = (is_marked(python) ? line : at) + 1;
        at = after(python->items[line], typed, at);
    }
}

void nbp_line_map_align(const nbp_spans *python, const nbp_spans *typed, nbp_text *out) {
    for (size_t line = 0, at = 0, written = 0; line < python->count; line++, written++) {
        for (; written < at && !is_marked(python); written++) {
            nbp_text_add(out, "\n");
        }
        nbp_span_append(out, python->items[line]);
        at = after(python->items[line], typed, at);
    }
}
