/* What --memory adds below the tables: the inner lines that held most, a chart, and the totals. */
#include <stdlib.h>

#include "magics/report/format/locations.h"
#include "magics/report/format/ranking.h"
#include "magics/report/views/memory_chart.h"
#include "magics/report/views/parts.h"

enum {
    USUAL_LINES = 6,
    LEAST_CHARTED_BYTES = 1000000,
    LEAST_ROWS_FOR_CHART = 20,
};

static void write_inner_lines(nbp_writer *writer, const nbp_profile *profile) {
    const nbp_line_row *lines = profile->inner_lines.items;
    nbp_ranked *ranked = nbp_scratch(writer, profile->inner_lines.count + 1, sizeof *ranked);
    if (!ranked) {
        return;
    }
    size_t count = 0;
    for (size_t at = 0; at < profile->inner_lines.count; at++) {
        const nbp_figures *figures = &lines[at].figures;
        ranked[count] = (nbp_ranked){
            .key = nbp_larger(figures->peak_bytes, figures->device_peak_bytes), .index = at};
        count += nbp_holds_notable_memory(profile, figures);
    }
    if (count) {
        nbp_rank(ranked, count);
    }
    nbp_sheet sheet = {.title = profile->lines.count ? "Memory of the lines that it called"
                                                     : "Memory by line",
                       .label_title = "Source"};
    size_t shown = nbp_rows_to_show(writer, count, USUAL_LINES);
    for (size_t rank = 0; rank < shown; rank++) {
        const nbp_line_row *line = &lines[ranked[rank].index];
        const char *source = nbp_unindented(line->source);
        nbp_row *row = nbp_sheet_add(&sheet, NBP_ROW_SOURCE, *source ? source : "# no source");
        row->aside = nbp_sheet_keep(
            &sheet,
            nbp_cell_location(nbp_home_file(profile), line->file, line->cell, line->line).text);
        for (nbp_figure_id id = 0; id < NBP_FIGURE_COUNT; id++) {
            if (nbp_figure_table[id].unit == NBP_IN_BYTES &&
                nbp_column_of(id) != NBP_COLUMN_COUNT) {
                row->values[nbp_column_of(id)] = line->figures.of[id];
            }
        }
    }
    if (shown < count) {
        nbp_sheet_fold(&sheet, count - shown, "line");
    }
    nbp_write_sheet(writer, &sheet);
    free(ranked);
}

static void say_totals(nbp_writer *writer, const nbp_profile *profile) {
    nbp_text sentence = {0};
    nbp_text_format(&sentence, "The run held at most %s, and kept %s.",
                    nbp_as_bytes(profile->peak_bytes).text,
                    nbp_as_bytes(nbp_larger(profile->retained_bytes, 0)).text);
    if (profile->freed_bytes >= LEAST_CHARTED_BYTES) {
        nbp_text_format(&sentence, " It freed %s from before.",
                        nbp_as_bytes(profile->freed_bytes).text);
    }
    if (profile->resident_start_bytes >= 0 && profile->resident_end_bytes >= 0) {
        nbp_text_format(&sentence, " Resident memory went from %s to %s, and reached %s.",
                        nbp_as_bytes(profile->resident_start_bytes).text,
                        nbp_as_bytes(profile->resident_end_bytes).text,
                        nbp_as_bytes(nbp_larger(profile->resident_peak_bytes, 0)).text);
    }
    nbp_text_add(&sentence, " Small blocks are sampled, so figures under 1 MB are rough.");
    nbp_say_text(writer, NBP_SAY_FOOTNOTE, &sentence);
}

/* For a cell that ran without a magic. */
static void say_resident_alone(nbp_writer *writer, const nbp_profile *profile) {
    const int64_t notable_bytes = 20000000;
    int64_t start = profile->resident_start_bytes, end = profile->resident_end_bytes,
            peak = profile->resident_peak_bytes;
    if (start >= 0 && end >= 0 && nbp_larger(nbp_minus(peak, start), start - end) > notable_bytes) {
        nbp_say(writer, NBP_SAY_FOOTNOTE,
                "Resident memory went from %s to %s, and reached %s. " NBP_CODE(
                    "%%%%line_profile --memory") " shows which lines took it.",
                nbp_as_bytes(start).text, nbp_as_bytes(end).text,
                nbp_as_bytes(nbp_larger(peak, start)).text);
    }
}

void nbp_write_memory(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    if (profile->peak_bytes < 0) {
        say_resident_alone(writer, profile);
        return;
    }
    write_inner_lines(writer, profile);
    if (nbp_writes_html(writer) && profile->memory_periods.count &&
        profile->peak_bytes >= LEAST_CHARTED_BYTES && writer->max_rows >= LEAST_ROWS_FOR_CHART) {
        nbp_write_memory_chart(writer, profile);
    }
    say_totals(writer, profile);
}
