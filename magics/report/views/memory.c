/* What --memory adds below the tables: the inner lines that held most, the run's totals, and in
 * HTML a chart of memory over time. */
#include <math.h>
#include <stdlib.h>

#include "magics/report/format/locations.h"
#include "magics/report/format/ranking.h"
#include "magics/report/views/parts.h"
#include "magics/report/writers/html.h"

enum {
    USUAL_LINES = 6,
    COLOURS = 5, /* report.css has as many */
    LEAST_CHARTED_BYTES = 1000000,
    LEAST_ROWS_FOR_CHART = 20,
};

static nbp_shown location_of(const nbp_profile *profile, const char *file, int64_t cell,
                             int64_t line) {
    return nbp_cell_location(nbp_home_file(profile), file, cell, line);
}

static void write_inner_lines(nbp_writer *writer, const nbp_profile *profile) {
    const nbp_line_row *lines = profile->inner_lines.items;
    nbp_ranked *ranked = nbp_scratch(writer, profile->inner_lines.count + 1, sizeof *ranked);
    size_t count = 0;
    for (size_t at = 0; ranked && at < profile->inner_lines.count; at++) {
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
        row->aside =
            nbp_sheet_keep(&sheet, location_of(profile, line->file, line->cell, line->line).text);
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

typedef struct {
    const nbp_profile *profile;
    nbp_text *out;
    nbp_ranked *lines; /* by how much each raised the chart */
    size_t coloured;
} chart;

/* The line behind a rise that is large enough to see, or NBP_NONE. A line that fills and frees
 * within each period shows no rise from one to the next, but still has them all. */
static int64_t riser_of(const nbp_profile *profile, size_t at, int64_t *rise_bytes) {
    const nbp_memory_period_row *period = &profile->memory_periods.items[at];
    *rise_bytes = nbp_minus(period->high_bytes, at ? period[-1].high_bytes : 0);
    return *rise_bytes > profile->peak_bytes / 1000 ? period->line : NBP_NONE;
}

static void choose_colours(chart *self) {
    const nbp_profile *profile = self->profile;
    for (size_t at = 0; at < profile->memory_lines.count; at++) {
        self->lines[at].index = at;
    }
    for (size_t at = 0; at < profile->memory_periods.count; at++) {
        int64_t rise_bytes, line = riser_of(profile, at, &rise_bytes);
        if (line != NBP_NONE) {
            self->lines[line].key = nbp_plus(self->lines[line].key, rise_bytes);
        }
    }
    nbp_rank(self->lines, profile->memory_lines.count);
    while (self->coloured < nbp_fewer(COLOURS, profile->memory_lines.count) &&
           self->lines[self->coloured].key > profile->peak_bytes / 100) {
        self->coloured++;
    }
}

/* From 1, or 0 for a line without one. */
static size_t colour_of(const chart *self, int64_t line) {
    for (size_t rank = 0; rank < self->coloured; rank++) {
        if ((int64_t)self->lines[rank].index == line) {
            return rank + 1;
        }
    }
    return 0;
}

static void add_location(const chart *self, size_t index) {
    const nbp_memory_line_row *row = &self->profile->memory_lines.items[index];
    nbp_html_add(self->out, location_of(self->profile, row->file, row->cell, row->line).text);
}

static long percent_of_peak(const nbp_profile *profile, size_t at) {
    double part =
        (double)profile->memory_periods.items[at].high_bytes / (double)profile->peak_bytes;
    return lround(100 * fmin(fmax(part, 0), 1));
}

/* A bar has the colour of the latest rise. Periods that look alike share one. */
static void add_bars(const chart *self) {
    const nbp_profile *profile = self->profile;
    int64_t line = NBP_NONE, rise_bytes;
    for (size_t at = 0, end; at < profile->memory_periods.count; at = end) {
        const nbp_memory_period_row *period = &profile->memory_periods.items[at];
        line = riser_of(profile, at, &rise_bytes) == NBP_NONE ? line : period->line;
        for (end = at + 1; end < profile->memory_periods.count &&
                           percent_of_peak(profile, end) == percent_of_peak(profile, at);) {
            end++;
        }
        nbp_text_format(self->out, "<i class='m%zu' style='flex:%zu;height:%ld%%' title='%s at %s",
                        colour_of(self, line), end - at, percent_of_peak(profile, at),
                        nbp_as_bytes(nbp_larger(period->high_bytes, 0)).text,
                        nbp_as_time(period->start_ns).text);
        if (line != NBP_NONE) {
            nbp_text_add(self->out, ", after ");
            add_location(self, (size_t)line);
        }
        if (period->resident_bytes > 0) {
            nbp_text_format(self->out, "; %s resident", nbp_as_bytes(period->resident_bytes).text);
        }
        nbp_text_add(self->out, "'></i>");
    }
}

static void write_chart(nbp_writer *writer, const nbp_profile *profile) {
    chart self = {profile, writer->out,
                  nbp_scratch(writer, profile->memory_lines.count + 1, sizeof *self.lines), 0};
    if (!self.lines) {
        return;
    }
    choose_colours(&self);
    /* Without the styles there is no chart, so its words start hidden. */
    nbp_text_format(self.out,
                    "<div class='memory' hidden><p class='title'>Memory over time <small>in the "
                    "colour of the line that raised it last</small></p><small>%s</small>"
                    "<div class='bars'>",
                    nbp_as_bytes(profile->peak_bytes).text);
    add_bars(&self);
    nbp_text_format(self.out, "</div><div class='axis'><small>0</small><small>%s</small></div>",
                    nbp_as_time(nbp_larger(profile->wall_ns, 0)).text);
    nbp_text_add(self.out, "<div class='legend'>");
    for (size_t rank = 0; rank < self.coloured; rank++) {
        size_t index = self.lines[rank].index;
        nbp_text_format(self.out, "<small><i class='m%zu'></i>", rank + 1);
        add_location(&self, index);
        nbp_text_add(self.out, " <code>");
        nbp_html_add(self.out, nbp_quote(profile->memory_lines.items[index].source).text);
        nbp_text_add(self.out, "</code></small>");
    }
    nbp_text_add(self.out, "</div></div>\n");
    free(self.lines);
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
        write_chart(writer, profile);
    }
    say_totals(writer, profile);
}
