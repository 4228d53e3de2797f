/* How each line's processor time divides between Python and native code, and what that code was. */
#include <stdio.h>
#include <stdlib.h>

#include "base/keyed.h"
#include "magics/report/format/locations.h"
#include "magics/report/format/ranking.h"
#include "magics/report/views/parts.h"
#include "tracer/profile/line_index.h"

enum {
    USUAL_LINES = 5,
    FUNCTIONS_OF_A_LINE = 3,
    NAME_COLUMNS = 100,
};

typedef struct {
    const char *file;
    int64_t line, python_ns, native_ns, threads_ns;
} line_sum;

typedef struct {
    const nbp_profile *profile;
    NBP_ARRAY(line_sum) lines;
    nbp_map by_line;
    nbp_ranked *functions; /* the rows of `native_lines`, the longest first */
    int64_t whole_ns;
    nbp_sheet sheet;
} view;

static bool sum_lines(view *self) {
    for (size_t at = 0; at < self->profile->native_lines.count; at++) {
        const nbp_native_line_row *row = &self->profile->native_lines.items[at];
        line_sum *sum =
            nbp_keyed_item(&self->lines, &self->by_line, nbp_line_key(row->file, row->line));
        if (!sum) {
            return false;
        }
        int64_t *own_ns = row->name ? &sum->native_ns : &sum->python_ns;
        sum->file = row->file;
        sum->line = row->line;
        *own_ns = nbp_plus(*own_ns, row->cpu_ns);
        sum->threads_ns = nbp_plus(sum->threads_ns, row->threads_ns);
        self->functions[at] = (nbp_ranked){nbp_plus(row->cpu_ns, row->threads_ns), .index = at};
        self->whole_ns = nbp_plus(self->whole_ns, self->functions[at].key);
    }
    nbp_rank(self->functions, self->profile->native_lines.count);
    return true;
}

static void set_time(nbp_row *row, nbp_column_id column, int64_t ns) {
    row->values[column] = ns > 0 ? ns : NBP_NONE;
}

static void add_functions(view *self, const line_sum *sum) {
    const nbp_profile *profile = self->profile;
    int64_t least_ns = nbp_plus(sum->native_ns, sum->threads_ns) / 25;
    size_t room = FUNCTIONS_OF_A_LINE;
    for (size_t rank = 0; room && rank < profile->native_lines.count; rank++) {
        const nbp_native_line_row *ran = &profile->native_lines.items[self->functions[rank].index];
        if (ran->name && ran->file == sum->file && ran->line == sum->line &&
            (room == FUNCTIONS_OF_A_LINE || self->functions[rank].key > least_ns)) {
            char label[512];
            snprintf(label, sizeof label, "↳ %.480s", nbp_show(ran->name, NAME_COLUMNS).text);
            nbp_row *row = nbp_sheet_add(&self->sheet, NBP_ROW_DETAIL, label);
            row->depth = 1;
            if (ran->library && *ran->name != '[') { /* or its name is the library's */
                row->aside = nbp_sheet_keep(&self->sheet, basename(ran->library));
            }
            set_time(row, NBP_COLUMN_NATIVE_CPU, ran->cpu_ns);
            set_time(row, NBP_COLUMN_THREADS_CPU, ran->threads_ns);
            room--;
        }
    }
}

static void add_line(view *self, const line_sum *sum) {
    const nbp_profile *profile = self->profile;
    const nbp_line_row *line = nbp_find_line(profile, sum->file, sum->line);
    const char *source = nbp_unindented(line ? line->source : NULL);
    nbp_row *row = nbp_sheet_add(&self->sheet, NBP_ROW_SOURCE, *source ? source : "# no source");
    row->values[NBP_COLUMN_LINE] = sum->line;
    set_time(row, NBP_COLUMN_PYTHON_CPU, sum->python_ns);
    set_time(row, NBP_COLUMN_NATIVE_CPU, sum->native_ns);
    set_time(row, NBP_COLUMN_THREADS_CPU, sum->threads_ns);
    if (sum->file != nbp_home_file(profile)) {
        row->aside = nbp_sheet_keep(&self->sheet,
                                    nbp_cell_name(sum->file, line ? line->cell : NBP_NONE).text);
    }
    add_functions(self, sum);
}

static void add_lines(view *self, nbp_writer *writer) {
    nbp_ranked *ranked = nbp_scratch(writer, self->lines.count, sizeof *ranked);
    for (size_t at = 0; ranked && at < self->lines.count; at++) {
        const line_sum *sum = &self->lines.items[at];
        ranked[at] = (nbp_ranked){
            nbp_plus(nbp_plus(sum->python_ns, sum->native_ns), sum->threads_ns), .index = at};
    }
    if (ranked) {
        nbp_rank(ranked, self->lines.count);
        size_t room = nbp_rows_to_show(writer, self->lines.count, USUAL_LINES);
        for (size_t rank = 0;
             rank < nbp_fewer(room, self->lines.count) && ranked[rank].key > self->whole_ns / 50;
             rank++) {
            add_line(self, &self->lines.items[ranked[rank].index]);
        }
    }
    free(ranked);
}

void nbp_write_native_lines(nbp_writer *writer, const nbp_totals *totals) {
    size_t count = totals->profile->native_lines.count;
    if (!count) {
        return;
    }
    view self = {
        .profile = totals->profile,
        .functions = nbp_scratch(writer, count, sizeof *self.functions),
        .sheet = {.title = "CPU time in Python and in native code", .label_title = "Source"}};
    if (self.functions && sum_lines(&self)) {
        add_lines(&self, writer);
    } else {
        writer->out->failed = true;
    }
    nbp_write_sheet(writer, &self.sheet);
    nbp_array_free(&self.lines);
    nbp_map_free(&self.by_line);
    free(self.functions);
}
