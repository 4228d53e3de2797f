/* The line view: the source as typed, with the cold stretches of a long cell folded. */
#include <stdlib.h>

#include "magics/report/format/locations.h"
#include "magics/report/format/ranking.h"
#include "magics/report/views/inner_lines.h"
#include "magics/report/views/line_details.h"
#include "magics/report/views/parts.h"
#include "magics/report/views/row_figures.h"

enum {
    SHORT_CELL_LINES = 50, /* these are never folded */
    FLAT_CELL_LINES = 5,   /* shown of a long cell in which none stands out */
    MOST_WARM_LINES = 30,
    LEAST_FOLDED_LINES = 4,
    LINES_INSIDE_FOLDS = 100, /* that HTML carries, to be opened */
};

typedef struct {
    nbp_writer *writer;
    const nbp_totals *totals;
    const nbp_line_row *lines;
    size_t count;
    nbp_sheet sheet;
    nbp_line_details details;
    nbp_map dispatches;  /* from an index in `lines` to 1 + one in `line_dispatches` */
    bool has_totals;     /* some line's total time is not just its own */
    bool has_overlaps;   /* the lines' times add up to more than the run's, as threads' do */
    bool shares_moments; /* shares follow the sampled moments, and not the lines' own times */
    size_t lines_inside_folds;
} view;

static nbp_column_id self_column(const view *self) {
    return self->has_totals ? NBP_COLUMN_SELF : NBP_COLUMN_TIME;
}

/* A line's own time is its part of the elapsed time, unless threads overlapped or tasks waited. */
static void choose_shares(view *self) {
    const nbp_totals *totals = self->totals;
    int64_t self_ns = 0;
    for (size_t at = 0; at < self->count; at++) {
        self_ns = nbp_plus(self_ns, self->lines[at].figures.self_ns);
    }
    self->has_overlaps = nbp_is_overlapped(totals, self_ns);
    self->shares_moments = totals->elapsed.is_reliable && !totals->findings.follows_lines;
    self->sheet.whole_ns =
        self->shares_moments ? totals->whole_ns : nbp_whole_with(totals, self_ns);
}

static int64_t share_ns(const view *self, const nbp_line_row *line) {
    const nbp_elapsed_line *sampled = nbp_elapsed_of(&self->totals->elapsed, line);
    return !self->shares_moments ? line->figures.self_ns : sampled ? sampled->ns : 0;
}

static void fill_share(const view *self, nbp_row *row, const nbp_line_row *line) {
    const nbp_elapsed_line *sampled = nbp_elapsed_of(&self->totals->elapsed, line);
    int64_t await_ns = self->shares_moments
                           ? 0
                           : nbp_minus(line->figures.await_ns,
                                       nbp_minus(line->figures.await_ns, self->totals->run_ns));
    nbp_slices slices = nbp_slices_of(&line->figures);
    slices.ns[NBP_SLICE_AWAIT] = await_ns;
    /* Moments know more causes. A thread that the cell did not wait for has none, though. */
    bool is_covered = sampled && sampled->ns > nbp_slices_sum(&slices) / 2;
    nbp_fill_share(row, &self->sheet, share_ns(self, line),
                   is_covered ? &sampled->slices : &slices);
    row->values[NBP_COLUMN_BAR] = nbp_plus(row->values[NBP_COLUMN_BAR], await_ns);
    /* Samples can fall on a line whose time was all the probes'. */
    row->values[NBP_COLUMN_WHY] &=
        nbp_larger(row->values[NBP_COLUMN_BAR], line->figures.self_ns) > self->sheet.whole_ns / 50;
}

static void explain_shares(const view *self) {
    if (self->has_overlaps && self->shares_moments) {
        nbp_say(self->writer, NBP_SAY_FOOTNOTE,
                "Threads ran side by side, and a numbered line's time is summed over them. Shares "
                "are of the %s "
                "that passed: each moment goes to the one line that the cell was waiting for.",
                nbp_as_time(self->sheet.whole_ns).text);
    } else if (self->has_overlaps) {
        nbp_say_shares_are_summed(self->writer, self->sheet.whole_ns);
    }
}

static nbp_row *add_line(view *self, size_t at) {
    const nbp_line_row *line = &self->lines[at];
    nbp_row *row = nbp_sheet_add(&self->sheet, NBP_ROW_SOURCE, line->source);
    row->values[NBP_COLUMN_LINE] = line->line;
    row->values[NBP_COLUMN_HITS] = line->hits;
    row->values[NBP_COLUMN_PER_HIT] =
        line->hits > 1 ? line->figures.total_ns / line->hits : NBP_NONE;
    nbp_fill_figures(row, self->totals, &line->figures);
    if (!self->has_totals) {
        row->values[NBP_COLUMN_TIME] = line->figures.self_ns;
        row->values[NBP_COLUMN_TOTAL] = row->values[NBP_COLUMN_SELF] = NBP_NONE;
    }
    nbp_fill_spread(row, &line->ranks);
    fill_share(self, row, line);
    size_t routed = nbp_map_get(&self->dispatches, at);
    if (routed) {
        const nbp_line_dispatch_row *calls =
            &self->totals->profile->line_dispatches.items[routed - 1];
        int64_t routed_ns = nbp_plus(calls->accelerated_ns, calls->fallback_ns);
        double on_gpu =
            (double)nbp_larger(calls->accelerated_ns, 0) / (double)nbp_larger(routed_ns, 1);
        row->values[NBP_COLUMN_ON_GPU] = routed_ns > 0 ? (int64_t)(NBP_ONE * on_gpu) : NBP_NONE;
    }
    return row;
}

static void add_details(view *self, size_t at) {
    nbp_line_details_add(&self->details, at, self->has_totals ? NBP_COLUMN_TOTAL : NBP_COLUMN_TIME,
                         &self->sheet);
    nbp_add_inner_lines(self->writer, &self->sheet, self->totals,
                        nbp_elapsed_of(&self->totals->elapsed, &self->lines[at]),
                        self_column(self));
}

static void add_fold(view *self, size_t first, size_t end) {
    nbp_row *fold = nbp_sheet_fold(&self->sheet, end - first, "line");
    nbp_figures sum = {0};
    for (size_t at = first; at < end; at++) {
        sum.self_ns = nbp_plus(sum.self_ns, self->lines[at].figures.self_ns);
        sum.device_ns = nbp_plus(sum.device_ns, self->lines[at].figures.self_device_ns);
        fold->values[NBP_COLUMN_SHARE] =
            nbp_plus(fold->values[NBP_COLUMN_SHARE], share_ns(self, &self->lines[at]));
    }
    fold->values[self_column(self)] = sum.self_ns;
    fold->values[NBP_COLUMN_DEVICE] = sum.device_ns;
    if (!nbp_writes_html(self->writer) || end - first > self->lines_inside_folds) {
        self->writer->left_out = true;
        return;
    }
    self->lines_inside_folds -= end - first;
    for (size_t at = first; at < end; at++) {
        add_line(self, at)->depth = 1;
    }
}

static int64_t heat(const nbp_line_row *line) {
    int64_t host_ns = nbp_larger(nbp_larger(line->figures.total_ns, line->figures.self_ns),
                                 line->figures.worker_ns);
    return nbp_larger(nbp_larger(host_ns, line->figures.await_ns), line->figures.device_ns);
}

/* Without what it called: a few lines picked by `heat` would all be callers of the slow one. */
static int64_t own_heat(const nbp_line_row *line) {
    return nbp_larger(nbp_larger(line->figures.self_ns, line->figures.await_ns),
                      nbp_larger(line->figures.self_device_ns, line->figures.worker_ns));
}

static void choose_lines(view *self, const nbp_ranked *hottest, bool *is_shown) {
    size_t warm = 0;
    while (warm < nbp_fewer(self->count, MOST_WARM_LINES) &&
           hottest[warm].key > self->totals->run_ns / 200) {
        warm++;
    }
    size_t usual = self->count <= SHORT_CELL_LINES ? self->count : warm ? warm : FLAT_CELL_LINES;
    size_t count = nbp_rows_to_show(self->writer, self->count, usual);
    bool with_context = self->writer->request->limit < 0 && count == usual;
    for (size_t rank = 0; rank < count; rank++) {
        size_t at = hottest[rank].index;
        is_shown[at] = true;
        if (with_context) {
            is_shown[at ? at - 1 : at] = is_shown[at + 1] = true;
        }
    }
    for (size_t at = 0, added = 0; with_context && at < self->count && added < MOST_WARM_LINES;
         at++) {
        if (!is_shown[at] &&
            nbp_holds_notable_memory(self->totals->profile, &self->lines[at].figures)) {
            is_shown[at] = true;
            added++;
        }
    }
    for (size_t first = 0, end = 0; with_context && first < self->count; first = end + 1) {
        for (end = first; end < self->count && !is_shown[end];) {
            end++;
        }
        for (size_t at = first; end - first < LEAST_FOLDED_LINES && at < end; at++) {
            is_shown[at] = true;
        }
    }
}

static void add_in_source_order(view *self, const nbp_ranked *hottest) {
    bool *is_shown = nbp_scratch(self->writer, self->count + 1, sizeof *is_shown);
    if (!is_shown) {
        return;
    }
    choose_lines(self, hottest, is_shown);
    const char *file = nbp_home_file(self->totals->profile);
    for (size_t at = 0, end; at < self->count; at = end) {
        end = at + 1;
        if (!is_shown[at]) {
            while (end < self->count && !is_shown[end]) {
                end++;
            }
            add_fold(self, at, end);
            continue;
        }
        if (self->lines[at].file != file) {
            file = self->lines[at].file;
            nbp_sheet_add(&self->sheet, NBP_ROW_HEADING,
                          nbp_cell_name(file, self->lines[at].cell).text);
        }
        add_line(self, at);
        add_details(self, at);
    }
    free(is_shown);
}

static void add_in_ranked_order(view *self, const nbp_ranked *ranked) {
    size_t count = 0;
    while (count < self->count && ranked[count].key > 0) {
        count++;
    }
    size_t shown = nbp_rows_to_show(self->writer, count, SHORT_CELL_LINES);
    const char *home = nbp_home_file(self->totals->profile);
    for (size_t rank = 0; rank < shown; rank++) {
        size_t at = ranked[rank].index;
        nbp_row *row = add_line(self, at);
        if (self->lines[at].file != home) {
            row->aside = nbp_sheet_keep(
                &self->sheet, nbp_cell_name(self->lines[at].file, self->lines[at].cell).text);
        }
        add_details(self, at);
    }
    self->writer->left_out |= shown < count;
}

void nbp_write_lines(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    view self = {.writer = writer,
                 .totals = totals,
                 .lines = profile->lines.items,
                 .count = profile->lines.count,
                 .sheet = {.label_title = "Source"},
                 .lines_inside_folds = nbp_fewer(LINES_INSIDE_FOLDS, writer->max_rows)};
    nbp_ranked *ranked = self.count ? nbp_scratch(writer, self.count, sizeof *ranked) : NULL;
    if (!ranked) {
        return;
    }
    choose_shares(&self);
    nbp_report_order order = writer->request->order;
    bool is_ranked = order != NBP_BY_DEFAULT && order != NBP_BY_NAME;
    bool has_keys = false;
    for (size_t at = 0; at < self.count; at++) {
        const nbp_line_row *line = &self.lines[at];
        self.has_totals |=
            nbp_minus(line->figures.total_ns, line->figures.self_ns) > totals->run_ns / 1000;
        has_keys |= nbp_order_key(order, &line->figures, line->hits) > 0;
    }
    is_ranked &= has_keys; /* -s device without device work would otherwise show no line */
    for (size_t at = 0; at < self.count; at++) {
        const nbp_line_row *line = &self.lines[at];
        ranked[at].index = at;
        ranked[at].key = is_ranked ? nbp_order_key(order, &line->figures, line->hits)
                         : writer->request->limit >= 0 ? own_heat(line)
                                                       : heat(line);
    }
    nbp_rank(ranked, self.count);
    for (size_t at = 0; at < profile->line_dispatches.count; at++) {
        uint64_t line_row = (uint64_t)profile->line_dispatches.items[at].line_row;
        self.sheet.failed |= !nbp_map_put(&self.dispatches, line_row, at + 1);
    }
    self.sheet.failed |=
        nbp_writes_html(writer) && !nbp_line_details_gather(&self.details, profile);
    (is_ranked ? add_in_ranked_order : add_in_source_order)(&self, ranked);
    nbp_add_output_rows(&self.sheet, totals, self_column(&self));
    nbp_write_line_sheet(writer, &self.sheet);
    explain_shares(&self);
    nbp_line_details_free(&self.details);
    nbp_map_free(&self.dispatches);
    free(ranked);
}
