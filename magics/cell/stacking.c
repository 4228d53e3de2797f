#include "magics/cell/stacking.h"

#include "magics/cell/line_map.h"

#define COMMENTED_MAGIC NBP_CELL_MARKER " %%"

enum {
    FIRST_LINE_CHARACTERS = 200
};

static size_t count_lines(nbp_span text) {
    size_t count = 0;
    for (; !nbp_span_is_empty(text); count++) {
        nbp_take_line(&text);
    }
    return count;
}

static nbp_span take_stripped_line(nbp_span *rest) {
    return nbp_span_strip_end(nbp_span_strip_start(nbp_take_line(rest)));
}

size_t nbp_lines_above(nbp_span body, nbp_span cell) {
    if (!nbp_span_starts_with(nbp_span_strip_start(cell), "%%")) {
        return 0;
    }
    nbp_take_blank_lines(&body);
    body = nbp_span_strip_end(body);
    cell = nbp_span_strip_end(cell);
    size_t body_lines = count_lines(body), cell_lines = count_lines(cell);
    if (!body_lines || body_lines >= cell_lines) {
        return 0;
    }
    for (size_t line = body_lines; line < cell_lines; line++) {
        nbp_take_line(&cell);
    }
    while (!nbp_span_is_empty(body)) {
        if (!nbp_span_equals(take_stripped_line(&body), take_stripped_line(&cell))) {
            return 0;
        }
    }
    return cell_lines - body_lines;
}

nbp_span nbp_first_line(nbp_span text) {
    text = nbp_span_strip_start(text);
    nbp_span line = nbp_take_until(&text, '\n'), rest = line;
    for (int count = 0; count < FIRST_LINE_CHARACTERS && !nbp_span_is_empty(rest); count++) {
        nbp_take_character(&rest);
    }
    return (nbp_span){line.start, rest.start};
}

bool nbp_restore_magics(nbp_span text, nbp_text *out) {
    bool is_commented = nbp_span_starts_with(text, COMMENTED_MAGIC);
    while (is_commented && !nbp_span_is_empty(text)) {
        if (nbp_take_prefix(&text, COMMENTED_MAGIC)) {
            nbp_text_add(out, "%%");
        } else {
            nbp_text_append(out, text.start++, 1);
        }
    }
    return is_commented;
}
