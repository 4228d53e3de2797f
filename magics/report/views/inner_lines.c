#include "magics/report/views/inner_lines.h"

#include <stdio.h>

#include "magics/report/format/locations.h"
#include "magics/report/views/parts.h"
#include "magics/report/views/row_figures.h"

enum {
    INNER_LINES_OF_A_CALLER = 4,
    USUAL_CALLERS = 5,
};

/* The figures of a line that several callers reached are sums, and fit under none of them. */
static bool has_other_callers(const nbp_elapsed *elapsed, const nbp_elapsed_line *line) {
    for (size_t rank = 0; rank < elapsed->hottest.count; rank++) {
        const nbp_elapsed_line *other = &elapsed->lines.items[elapsed->hottest.items[rank]];
        if (other != line && other->row == line->row) {
            return true;
        }
    }
    return false;
}

static nbp_row *add_row(nbp_sheet *sheet, nbp_row_kind kind, const nbp_elapsed *elapsed,
                        const nbp_elapsed_line *line, nbp_column_id column) {
    const char *source = nbp_unindented(line->frame->source);
    nbp_row *row = nbp_sheet_add(sheet, kind, *source ? source : "# no source");
    row->values[column] = line->ns;
    bool has_figures = line->row && !(kind == NBP_ROW_INNER && has_other_callers(elapsed, line));
    row->values[NBP_COLUMN_AWAIT] = has_figures ? line->row->figures.await_ns : NBP_NONE;
    if (has_figures && line->row->figures.worker_ns > 0) {
        row->values[NBP_COLUMN_WORKER] = line->row->figures.worker_ns;
    }
    nbp_fill_share(row, sheet, line->ns, &line->slices);
    return row;
}

/* "In[3], line 5, in label". */
static nbp_shown where(const nbp_profile *profile, const nbp_frame_row *frame) {
    nbp_shown location =
        nbp_cell_location(nbp_home_file(profile), frame->file, frame->cell, frame->line);
    nbp_shown function = nbp_short_name(frame->function);
    if (*function.text && *function.text != '<') {
        size_t size = strlen(location.text);
        snprintf(location.text + size, sizeof location.text - size, ", in %.300s", function.text);
    }
    return location;
}

void nbp_add_inner_lines(nbp_writer *writer, nbp_sheet *sheet, const nbp_totals *totals,
                         const nbp_elapsed_line *caller, nbp_column_id column) {
    const nbp_elapsed *elapsed = &totals->elapsed;
    size_t room =
        caller ? nbp_rows_to_show(writer, elapsed->hottest.count, INNER_LINES_OF_A_CALLER) : 0;
    for (size_t rank = 0; room && rank < elapsed->hottest.count; rank++) {
        const nbp_elapsed_line *line = &elapsed->lines.items[elapsed->hottest.items[rank]];
        if (line->caller == caller - elapsed->lines.items) {
            nbp_row *row = add_row(sheet, NBP_ROW_INNER, elapsed, line, column);
            const char *above = totals->profile->lines.count ? caller->frame->source : NULL;
            row->indent = above ? strspn(above, " ") : 0;
            row->aside = nbp_sheet_keep(sheet, where(totals->profile, line->frame).text);
            room--;
        }
    }
}

void nbp_write_line_sheet(nbp_writer *writer, nbp_sheet *sheet) {
    int64_t await_ns = 0;
    for (size_t at = 0; at < sheet->rows.count; at++) {
        await_ns = nbp_plus(await_ns, sheet->rows.items[at].values[NBP_COLUMN_AWAIT]);
    }
    bool is_sum = await_ns - sheet->whole_ns / 20 > sheet->whole_ns;
    nbp_write_sheet(writer, sheet);
    if (is_sum) {
        nbp_say(writer, NBP_SAY_FOOTNOTE,
                "Await is summed over tasks, so it can exceed the time that passed.");
    }
}

void nbp_write_sampled_lines(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_elapsed *elapsed = &totals->elapsed;
    if (totals->profile->lines.count) {
        return;
    }
    nbp_sheet sheet = {.title = "Slowest lines, from samples",
                       .label_title = "Source",
                       .whole_ns = totals->whole_ns};
    const char *home = nbp_home_file(totals->profile);
    size_t room = nbp_rows_to_show(writer, elapsed->hottest.count, USUAL_CALLERS);
    for (size_t rank = 0; room && rank < elapsed->hottest.count; rank++) {
        const nbp_elapsed_line *line = &elapsed->lines.items[elapsed->hottest.items[rank]];
        if (line->caller == NBP_NONE) {
            nbp_row *row = add_row(&sheet, NBP_ROW_SOURCE, elapsed, line, NBP_COLUMN_TIME);
            row->values[NBP_COLUMN_LINE] = line->frame->line;
            if (line->frame->file != home) {
                row->aside = nbp_sheet_keep(
                    &sheet, nbp_cell_name(line->frame->file, line->frame->cell).text);
            }
            nbp_add_inner_lines(writer, &sheet, totals, line, NBP_COLUMN_TIME);
            room--;
        }
    }
    nbp_write_line_sheet(writer, &sheet);
}
