/* The function view: the user's own code first, then libraries. */
#include <stdlib.h>

#include "magics/report/format/locations.h"
#include "magics/report/format/ranking.h"
#include "magics/report/views/parts.h"
#include "magics/report/views/row_figures.h"

enum {
    ROWS_OF_A_GROUP = 10,
    /* HTML also carries the first rows by each other key, so that sorting there finds them. */
    ROWS_BY_EACH_KEY = 12,
};

typedef enum {
    LEFT_OUT,
    FOLDED,
    SHOWN,
} standing;

typedef struct {
    nbp_writer *writer;
    const nbp_totals *totals;
    const nbp_busy_function *functions;
    size_t count; /* of those that are not idle, which are in `ranked` */
    const char *home;
    nbp_ranked *ranked;
    standing *standings;
    nbp_sheet sheet;
} view;

/* Own code spends its time in the libraries that it calls, so its self time would say little. */
static bool goes_by_total(const nbp_function_row *row, nbp_report_order order) {
    return row->is_own > 0 && order != NBP_BY_SELF;
}

static void rank_by(view *self, nbp_report_order order) {
    self->count = 0;
    for (size_t at = 0; at < self->totals->profile->functions.count; at++) {
        const nbp_function_row *row = &self->functions[at].row;
        nbp_report_order own =
            order == NBP_BY_DEFAULT && goes_by_total(row, order) ? NBP_BY_TOTAL : order;
        self->ranked[self->count] = (nbp_ranked){nbp_order_key(own, &row->figures, row->calls),
                                                 order == NBP_BY_NAME ? row->name : NULL, at};
        if (order == NBP_BY_DEFAULT) {
            int64_t *key = &self->ranked[self->count].key;
            *key = nbp_larger(*key, row->is_own > 0 ? row->figures.worker_ns
                                                    : self->functions[at].worker_self_ns);
        }
        self->count += !self->functions[at].is_idle;
    }
    nbp_rank(self->ranked, self->count);
}

static bool is_own(const view *self, size_t rank) {
    return self->functions[self->ranked[rank].index].row.is_own > 0;
}

/* Raises the first `most` of each group to the standing `to`, and a last one that would be
 * folded alone. */
static void promote(view *self, size_t most, standing to) {
    size_t sizes[2] = {0}, counts[2] = {0};
    for (size_t rank = 0; rank < self->count; rank++) {
        sizes[is_own(self, rank)]++;
    }
    for (size_t rank = 0; rank < self->count; rank++) {
        bool own = is_own(self, rank);
        if (counts[own]++ < most || sizes[own] == most + 1) {
            self->standings[self->ranked[rank].index] = to;
        }
    }
}

/* Every profile has the first keys, and the rest only if they were measured. After rank_by. */
static bool is_worth_sorting(const view *self, nbp_report_order order) {
    return order == NBP_BY_DEVICE
               ? self->totals->has_device_work
               : order <= NBP_BY_CALLS || (self->count && self->ranked[0].key > 0);
}

static void choose_functions(view *self) {
    nbp_writer *writer = self->writer;
    bool has_limit = writer->request->limit >= 0;
    bool has_folds = nbp_writes_html(writer) && !has_limit;
    for (nbp_report_order order = NBP_BY_SELF; has_folds && order < NBP_BY_NAME; order++) {
        rank_by(self, order);
        if (is_worth_sorting(self, order)) {
            promote(self, nbp_fewer(ROWS_BY_EACH_KEY, writer->max_rows), FOLDED);
        }
    }
    rank_by(self, writer->request->order);
    size_t count = nbp_rows_to_show(writer, self->count, ROWS_OF_A_GROUP);
    /* One group may fill the limit, so the first of the other is shown in any case. */
    bool lacks[2] = {count > 0, count > 0};
    for (size_t rank = 0; has_limit && rank < self->count; rank++) {
        if (rank < count || lacks[is_own(self, rank)]) {
            self->standings[self->ranked[rank].index] = SHOWN;
            lacks[is_own(self, rank)] = false;
        }
    }
    if (!has_limit) {
        promote(self, count, SHOWN);
    }
}

static void add_function(view *self, const nbp_busy_function *busy, size_t depth) {
    const nbp_function_row *function = &busy->row;
    nbp_row *row = nbp_sheet_add(&self->sheet, NBP_ROW_NAME, function->name);
    row->depth = depth;
    row->aside = nbp_sheet_keep(
        &self->sheet,
        nbp_cell_location(self->home, function->file, function->cell, function->line).text);
    row->values[NBP_COLUMN_CALLS] = function->calls;
    nbp_fill_figures(row, self->totals, &function->figures);
    nbp_fill_spread(row, &function->ranks);
    nbp_slices slices =
        nbp_slices_sum(&busy->self_slices) ? busy->self_slices : nbp_slices_of(&function->figures);
    if (goes_by_total(function, self->writer->request->order)) {
        nbp_tone tone =
            function->figures.self_ns > self->sheet.whole_ns / 4 ? NBP_TONE_HOT : row->tone;
        nbp_fill_share(row, &self->sheet, nbp_plus(function->figures.total_ns, busy->threads_ns),
                       &busy->total_slices);
        row->tone = tone; /* a caller is not to be stressed for what it called */
    } else {
        nbp_fill_share(row, &self->sheet, function->figures.self_ns, &slices);
    }
}

static void add_rows(view *self, bool own, standing wanted) {
    for (size_t rank = 0; rank < self->count; rank++) {
        size_t at = self->ranked[rank].index;
        if (is_own(self, rank) == own && self->standings[at] == wanted) {
            add_function(self, &self->functions[at], wanted == FOLDED);
        }
    }
}

static void add_group(view *self, bool own) {
    size_t counts[SHOWN + 1] = {0};
    for (size_t rank = 0; rank < self->count; rank++) {
        counts[self->standings[self->ranked[rank].index]] += is_own(self, rank) == own;
    }
    if (counts[LEFT_OUT] + counts[FOLDED] + counts[SHOWN] == 0) {
        return;
    }
    nbp_row *heading =
        nbp_sheet_add(&self->sheet, NBP_ROW_HEADING, own ? "Your code" : "Libraries and built-ins");
    if (own && self->writer->request->order != NBP_BY_SELF) {
        heading->aside = "shares by total time";
    }
    add_rows(self, own, SHOWN);
    if (counts[LEFT_OUT] + counts[FOLDED]) {
        nbp_sheet_fold(&self->sheet, counts[LEFT_OUT] + counts[FOLDED], "function");
    }
    add_rows(self, own, FOLDED);
    if (counts[LEFT_OUT] && counts[FOLDED]) {
        nbp_sheet_fold(&self->sheet, counts[LEFT_OUT], "function")->depth = 1;
    }
    self->writer->left_out |= counts[LEFT_OUT] > 0;
}

void nbp_write_functions(nbp_writer *writer, const nbp_totals *totals) {
    nbp_report_order order = writer->request->order;
    size_t count = totals->profile->functions.count;
    view self = {.writer = writer,
                 .totals = totals,
                 .functions = totals->calls.functions,
                 .home = nbp_home_file(totals->profile),
                 .ranked = nbp_scratch(writer, count, sizeof *self.ranked),
                 .standings = nbp_scratch(writer, count, sizeof *self.standings),
                 .sheet = {.label_title = "Function",
                           .whole_ns = nbp_whole_with(totals, totals->calls.self_ns),
                           .is_sortable = true,
                           .sorted_by = order == NBP_BY_DEFAULT ? NBP_COLUMN_SHARE
                                        : order == NBP_BY_CALLS
                                            ? NBP_COLUMN_CALLS
                                            : nbp_column_of(nbp_order_figure(order))}};
    bool follows_lines = writer->request->view == NBP_SHOW_ALL && totals->profile->lines.count;
    self.sheet.title = follows_lines || totals->profile->layers.count ? "Functions" : NULL;
    if (self.ranked && self.standings) {
        choose_functions(&self);
        add_group(&self, true);
        add_group(&self, false);
    }
    if (count && !follows_lines) {
        nbp_add_output_rows(&self.sheet, totals, NBP_COLUMN_TOTAL);
    }
    nbp_write_sheet(writer, &self.sheet);
    if (nbp_is_overlapped(totals, totals->calls.self_ns)) {
        nbp_say_shares_are_summed(writer, self.sheet.whole_ns);
    }
    free(self.ranked);
    free(self.standings);
}
