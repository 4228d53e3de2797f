#include "magics/report/views/diff_edits.h"

#include <math.h>

#include "magics/report/format/locations.h"

enum {
    MOST_ROWS_OF_AN_EDIT = 100 /* a longer stretch was rewritten, and not edited */
};

static const char *code_of(const nbp_diff_row *row) {
    return nbp_unindented(row->name);
}

/* A row that has been joined to another has lost its name. */
static bool is_unpaired(const nbp_diff_row *row, nbp_verdict verdict) {
    return row->name && row->host.verdict == verdict && *code_of(row) && *code_of(row) != '#';
}

/* The part of the shorter line that both start or end with, from 0 to 1. */
static double likeness(const char *one, const char *other) {
    size_t sizes[] = {strlen(one), strlen(other)}, head = 0, tail = 0;
    size_t shorter = sizes[sizes[1] < sizes[0]];
    while (head < shorter && one[head] == other[head]) {
        head++;
    }
    while (head + tail < shorter && one[sizes[0] - 1 - tail] == other[sizes[1] - 1 - tail]) {
        tail++;
    }
    return (double)(head + tail) / (double)shorter;
}

/* How sure it is that `added` replaced `gone`; 0 or less if it did not. */
typedef double rule(const nbp_diff_row *gone, const nbp_diff_row *added);

static double by_text(const nbp_diff_row *gone, const nbp_diff_row *added) {
    return likeness(code_of(gone), code_of(added)) - 0.4;
}

static double by_number(const nbp_diff_row *gone, const nbp_diff_row *added) {
    return gone->before_line == added->after_line &&
           (gone->cell >= 0 ? added->cell >= 0
                            : gone->file && added->file && strcmp(gone->file, added->file) == 0);
}

/* The slowest line that went, and the slowest that came. */
static double by_time(const nbp_diff_row *gone, const nbp_diff_row *added) {
    return 1 + fmax((double)gone->host.before, 0) + fmax((double)added->host.after, 0);
}

/* Joins the surest pair. False if there is none. */
static bool join_one(const nbp_diff *diff, nbp_diff_row *rows, size_t count, rule *sureness) {
    nbp_diff_row *gone = NULL, *added = NULL;
    double best = 0;
    for (nbp_diff_row *old = rows; old < rows + count; old++) {
        for (nbp_diff_row *new = rows; is_unpaired(old, NBP_GONE) && new < rows + count; new ++) {
            double sure = is_unpaired(new, NBP_NEW) ? sureness(old, new) : 0;
            if (sure > best) {
                best = sure;
                gone = old;
                added = new;
            }
        }
    }
    if (gone) {
        *added = nbp_diff_join(diff, gone, added);
        gone->name = NULL;
    }
    return gone != NULL;
}

static void join_stretch(const nbp_diff *diff, nbp_diff_row *rows, size_t count,
                         rule *last_resort) {
    if (count <= MOST_ROWS_OF_AN_EDIT) {
        while (join_one(diff, rows, count, by_text)) {
        }
        join_one(diff, rows, count, last_resort);
    }
}

size_t nbp_join_edits(const nbp_diff *diff, nbp_diff_table table, nbp_diff_row *rows) {
    size_t count = diff->tables[table].count, kept = 0;
    /* Sampled lines lack their neighbours, so a line and its replacement may stand far apart. */
    if (table == NBP_DIFF_INNER_LINES) {
        join_stretch(diff, rows, count, by_number);
    }
    for (size_t first = 0, end; table == NBP_DIFF_LINES && first < count; first = end + 1) {
        end = first;
        while (end < count && (rows[end].before_line < 0 || rows[end].after_line < 0)) {
            end++;
        }
        join_stretch(diff, rows + first, end - first, by_time);
    }
    for (size_t at = 0; at < count; at++) {
        if (rows[at].name) {
            rows[kept++] = rows[at];
        }
    }
    return kept;
}
