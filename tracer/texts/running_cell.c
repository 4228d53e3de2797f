#include "tracer/texts/running_cell.h"

#include <stdlib.h>
#include <string.h>

void nbp_cell_bodies_add(nbp_cell_bodies *bodies, const nbp_cell_text *text,
                         int32_t timed_lines_above) {
    size_t count = bodies->count;
    nbp_cell_text *copy = count < NBP_MOST_BODIES ? nbp_cell_text_copy(text) : NULL;
    if (copy) {
        bodies->items[count] = (nbp_cell_body){copy, timed_lines_above};
        bodies->count = count + 1;
    }
}

void nbp_cell_bodies_free(nbp_cell_bodies *bodies) {
    while (bodies->count) {
        free(bodies->items[--bodies->count].text);
    }
}

static int32_t lines_above_timed(const nbp_running_cell *cell) {
    size_t count = cell->bodies.count;
    int32_t in_body = count ? cell->bodies.items[count - 1].timed_lines_above : 0;
    return in_body ? in_body : cell->timed_lines_above;
}

nbp_cell_part nbp_cell_part_of(const nbp_running_cell *cell, const char *file,
                               const char *qualified_name, int32_t first_line) {
    if (!cell || !cell->text.cell) {
        return NBP_NOT_IN_CELL;
    }
    if (strcmp(file, cell->text.cell->file) == 0) {
        return NBP_IN_CELL;
    }
    for (size_t at = 0; at < cell->bodies.count; at++) {
        if (strcmp(file, cell->bodies.items[at].text->file) == 0) {
            return (nbp_cell_part)(NBP_IN_BODY + at);
        }
    }
    int32_t above = lines_above_timed(cell);
    /* The functions that earlier %%time cells defined have the same file name. */
    nbp_text_lines as_typed = {.lines = cell->text.lines};
    bool is_timed = above && strncmp(file, "<timed e", strlen("<timed e")) == 0 &&
                    nbp_text_lines_fit(&as_typed, qualified_name, (int64_t)first_line + above);
    return is_timed ? NBP_IN_TIMED_BODY : NBP_NOT_IN_CELL;
}

int64_t nbp_running_cell_row(const nbp_running_cell *cell, nbp_cell_part part, int64_t line) {
    int64_t typed = part == NBP_IN_CELL ? nbp_typed_line(cell->text.cell, line)
                    : part >= NBP_IN_BODY
                        ? nbp_typed_line(cell->bodies.items[part - NBP_IN_BODY].text, line)
                    : line > 0 ? line + lines_above_timed(cell)
                               : 0;
    return (size_t)typed <= cell->text.lines.count ? typed - 1 : -1;
}
