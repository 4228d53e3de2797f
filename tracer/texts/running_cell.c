#include "tracer/texts/running_cell.h"

#include <string.h>

nbp_cell_part nbp_cell_part_of(const nbp_running_cell *cell, const char *file,
                               const char *qualified_name, int32_t first_line) {
    if (!cell || !cell->text.cell) {
        return NBP_NOT_IN_CELL;
    }
    if (strcmp(file, cell->text.cell->file) == 0) {
        return NBP_IN_CELL;
    }
    /* The functions that earlier %%time cells defined have the same file name. */
    nbp_text_lines as_typed = {.lines = cell->text.lines};
    bool is_timed = cell->timed_lines_above && strncmp(file, "<timed e", strlen("<timed e")) == 0 &&
                    nbp_text_lines_fit(&as_typed, qualified_name,
                                       (int64_t)first_line + cell->timed_lines_above);
    return is_timed ? NBP_IN_TIMED_BODY : NBP_NOT_IN_CELL;
}

int64_t nbp_running_cell_row(const nbp_running_cell *cell, nbp_cell_part part, int64_t line) {
    int64_t typed = part == NBP_IN_CELL ? nbp_typed_line(cell->text.cell, line)
                    : line > 0          ? line + cell->timed_lines_above
                                        : 0;
    return (size_t)typed <= cell->text.lines.count ? typed - 1 : -1;
}
