#include "magics/report/cell_ranking.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "magics/report/format/locations.h"
#include "magics/report/views/row_figures.h"

enum {
    HOTTEST_LINES = 5,
    LEAST_CHANGE_NS = 20000000, /* two runs of a shorter cell differ by chance */
};

static int64_t time_of(const nbp_profile *profile) {
    return nbp_plus(profile->wall_ns, profile->output_ns);
}

static int64_t change_of(const nbp_ranked_cell *cell) {
    int64_t ns = time_of(cell->profile), difference_ns = llabs(ns - cell->earlier_ns);
    if (cell->earlier_ns <= 0 || difference_ns < LEAST_CHANGE_NS ||
        difference_ns < cell->earlier_ns / 100 * NBP_USUAL_NOISE_PERCENT) {
        return NBP_NONE;
    }
    return (int64_t)((double)ns / (double)cell->earlier_ns * NBP_ONE);
}

/* A label cannot hold a sentence's marks. */
static void add_finding(nbp_sheet *sheet, const char *marked) {
    nbp_text plain = {0};
    nbp_add_unmarked(&plain, marked);
    nbp_sheet_add(sheet, NBP_ROW_REMARK, nbp_text_string(&plain))->indent = 2;
    sheet->failed |= plain.failed;
    nbp_text_free(&plain);
}

static void add_line(nbp_sheet *sheet, const nbp_profile *profile, const nbp_elapsed_line *line) {
    const nbp_frame_row *frame = line->frame;
    bool is_inner = line->caller != NBP_NONE;
    const char *source = nbp_unindented(frame->source);
    nbp_row *row = nbp_sheet_add(sheet, is_inner ? NBP_ROW_INNER : NBP_ROW_SOURCE,
                                 *source ? source : "# no source");
    row->depth = 1;
    row->indent = 2;
    row->is_extra = true;
    row->values[NBP_COLUMN_TIME] = line->ns;
    nbp_fill_share(row, sheet, line->ns, &line->slices);
    row->aside = nbp_sheet_keep(
        sheet,
        nbp_cell_location(nbp_home_file(profile), frame->file, frame->cell, frame->line).text);
}

static void add_hottest_lines(nbp_sheet *sheet, const nbp_totals *totals) {
    const nbp_elapsed *elapsed = &totals->elapsed;
    size_t count = nbp_fewer(elapsed->hottest.count, HOTTEST_LINES);
    for (size_t rank = 0; rank < count; rank++) {
        size_t index = elapsed->hottest.items[rank];
        if (elapsed->lines.items[index].caller != NBP_NONE) {
            continue;
        }
        add_line(sheet, totals->profile, &elapsed->lines.items[index]);
        for (size_t other = 0; other < count; other++) {
            const nbp_elapsed_line *inner = &elapsed->lines.items[elapsed->hottest.items[other]];
            if (inner->caller == (int64_t)index) {
                add_line(sheet, totals->profile, inner);
            }
        }
    }
}

static void add_cell(nbp_sheet *sheet, const nbp_ranked_cell *cell, const nbp_totals *totals) {
    nbp_shown label;
    snprintf(label.text, sizeof label.text, "In[%" PRId64 "]  %.400s", cell->number,
             nbp_quote(cell->title).text);
    nbp_row *row = nbp_sheet_add(sheet, NBP_ROW_NAME, label.text);
    nbp_slices slices = {0};
    for (size_t at = 0; at < cell->profile->moments.count; at++) {
        const nbp_moment_row *moment = &cell->profile->moments.items[at];
        int64_t *slice_ns = &slices.ns[nbp_slice_named(moment->cause)];
        *slice_ns = nbp_plus(*slice_ns, moment->ns);
    }
    row->is_closed = true;
    row->values[NBP_COLUMN_TIME] = time_of(cell->profile);
    row->values[NBP_COLUMN_RESIDENT_CHANGE] = cell->resident_change_bytes;
    row->values[NBP_COLUMN_CHANGE] = change_of(cell);
    nbp_fill_share(row, sheet, time_of(cell->profile), &slices);
    if (*cell->ending) {
        row->aside = nbp_sheet_keep(sheet, cell->ending);
    } else if (cell->earlier_number != NBP_NONE) {
        snprintf(label.text, sizeof label.text, "was In[%" PRId64 "]", cell->earlier_number);
        row->aside = nbp_sheet_keep(sheet, label.text);
    }
    add_hottest_lines(sheet, totals);
    if (totals->findings.list.count) {
        add_finding(sheet, totals->findings.list.items[0].text);
    }
}

static void say_lead(nbp_writer *writer, const nbp_cell_ranking *ranking) {
    if (!ranking->count) {
        nbp_say(writer, NBP_SAY_LEAD, "No cell has been sampled yet.");
        return;
    }
    int64_t ns = time_of(ranking->cells[0].profile);
    nbp_say(writer, NBP_SAY_LEAD,
            "%s cell%s took " NBP_STRONG("%s") ". The slowest was " NBP_STRONG("In[%" PRId64
                                                                               "]") ", at %s (%s).",
            nbp_as_count(ranking->all_count).text, nbp_plural(ranking->all_count),
            nbp_as_time(ranking->all_ns).text, ranking->cells[0].number, nbp_as_time(ns).text,
            nbp_as_share(ns, ranking->all_ns).text);
}

static void say_footnotes(nbp_writer *writer, const nbp_cell_ranking *ranking) {
    if (ranking->dropped_count) {
        nbp_say(
            writer, NBP_SAY_NOTE,
            NBP_STRONG("Note:") " To save memory, the profiles of %s quick cell%s were dropped. "
                                "They took %s in all.",
            nbp_as_count(ranking->dropped_count).text, nbp_plural(ranking->dropped_count),
            nbp_as_time(ranking->dropped_ns).text);
    }
    if (ranking->count) {
        nbp_say(writer, NBP_SAY_FOOTNOTE,
                NBP_CODE("%%profile_cells %" PRId64) " shows a cell's report.",
                ranking->cells[0].number);
    }
    for (size_t at = 0; at < ranking->count; at++) {
        if (ranking->cells[at].earlier_ns != NBP_NONE) {
            nbp_say(
                writer, NBP_SAY_FOOTNOTE,
                NBP_CODE("%%profile_cells --diff %" PRId64) " compares one with its earlier run.",
                ranking->cells[at].number);
            break;
        }
    }
}

static void write_ranking(nbp_writer *writer, const void *subject) {
    const nbp_cell_ranking *ranking = subject;
    say_lead(writer, ranking);
    nbp_sheet sheet = {.label_title = "Cell", .whole_ns = ranking->all_ns};
    size_t shown = nbp_rows_that_fit(writer, ranking->count);
    for (size_t at = 0; at < shown; at++) {
        nbp_totals totals = {0};
        if (nbp_total_up(&totals, ranking->cells[at].profile)) {
            add_cell(&sheet, &ranking->cells[at], &totals);
        } else {
            sheet.failed = true;
        }
        nbp_totals_free(&totals);
    }
    if (ranking->all_count > (int64_t)shown) {
        nbp_sheet_fold(&sheet, (size_t)ranking->all_count - shown, "cell");
    }
    nbp_write_sheet(writer, &sheet);
    say_footnotes(writer, ranking);
}

void nbp_render_cell_ranking(const nbp_cell_ranking *ranking, const nbp_report_request *request,
                             nbp_text *out) {
    nbp_write_report(write_ranking, ranking, request, out);
}
