/* The function view: the user's own code first, then libraries. */
#include <stdlib.h>

#include "magics/report/format/locations.h"
#include "magics/report/format/ranking.h"
#include "magics/report/views/parts.h"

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
    const nbp_function_row *functions;
    size_t count;
    const char *home;
    nbp_ranked *ranked;
    standing *standings;
    nbp_sheet sheet;
} view;

static void rank_by(view *self, nbp_report_order order) {
    for (size_t at = 0; at < self->count; at++) {
        const nbp_function_row *row = &self->functions[at];
        self->ranked[at] = (nbp_ranked){nbp_order_key(order, &row->figures, row->calls),
                                        order == NBP_BY_NAME ? row->name : NULL, at};
    }
    nbp_rank(self->ranked, self->count);
}

static bool is_own(const view *self, size_t rank) {
    return self->functions[self->ranked[rank].index].is_own > 0;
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
    /* Libraries may fill the limit, so the first of the user's own is shown in any case. */
    bool lacks_own = count > 0;
    for (size_t rank = 0; has_limit && rank < self->count; rank++) {
        if (rank < count || (lacks_own && is_own(self, rank))) {
            self->standings[self->ranked[rank].index] = SHOWN;
            lacks_own &= !is_own(self, rank);
        }
    }
    if (!has_limit) {
        promote(self, count, SHOWN);
    }
}

static void add_function(view *self, const nbp_function_row *function, size_t depth) {
    nbp_row *row = nbp_sheet_add(&self->sheet, NBP_ROW_NAME, function->name);
    row->depth = depth;
    row->aside =
        nbp_sheet_keep(&self->sheet, nbp_location(self->home, function->file, function->line).text);
    row->values[NBP_COLUMN_CALLS] = function->calls;
    nbp_fill_figures(row, self->totals, &function->figures);
    nbp_fill_spread(row, &function->ranks);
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
    for (size_t at = 0; at < self->count; at++) {
        counts[self->standings[at]] += (self->functions[at].is_own > 0) == own;
    }
    if (counts[LEFT_OUT] + counts[FOLDED] + counts[SHOWN] == 0) {
        return;
    }
    nbp_sheet_add(&self->sheet, NBP_ROW_HEADING, own ? "Your code" : "Libraries and built-ins");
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
                 .functions = totals->profile->functions.items,
                 .count = count,
                 .home = nbp_home_file(totals->profile),
                 .ranked = nbp_scratch(writer, count, sizeof *self.ranked),
                 .standings = nbp_scratch(writer, count, sizeof *self.standings),
                 .sheet = {.label_title = "Function",
                           .whole_ns = totals->whole_ns,
                           .is_sortable = true,
                           .sorted_by = order == NBP_BY_CALLS
                                            ? NBP_COLUMN_CALLS
                                            : nbp_column_of(nbp_order_figure(order))}};
    bool follows_lines = writer->request->view == NBP_SHOW_ALL && totals->profile->lines.count;
    self.sheet.title = follows_lines || totals->profile->layers.count ? "Functions" : NULL;
    if (self.ranked && self.standings) {
        choose_functions(&self);
        add_group(&self, true);
        add_group(&self, false);
    }
    nbp_write_sheet(writer, &self.sheet);
    free(self.ranked);
    free(self.standings);
}
