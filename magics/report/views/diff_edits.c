#include "magics/report/views/diff_edits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

/* The function that a line stands in, and which text holds that. */
typedef struct {
    const char *file;     /* without its folder. "" for a cell, whose name changes with each edit */
    const char *function; /* "" at the top level, and where the profile does not say */
    size_t function_bytes;
} scope;

static bool is_same_scope(const scope *one, const scope *other) {
    return strcmp(one->file, other->file) == 0 && one->function_bytes == other->function_bytes &&
           memcmp(one->function, other->function, one->function_bytes) == 0;
}

static bool is_at(const char *file, int64_t line, const char *wanted_file, int64_t wanted_line) {
    return line == wanted_line && file && wanted_file && strcmp(file, wanted_file) == 0;
}

/* The text from the name on, of the nearest `def` that the traced line is indented under. */
static const char *traced_function(const nbp_profile *profile, const char *file, int64_t line) {
    const nbp_line_row *rows = profile->lines.items;
    size_t at = 0;
    while (at < profile->lines.count && !is_at(rows[at].file, rows[at].line, file, line)) {
        at++;
    }
    if (at == profile->lines.count) {
        return "";
    }
    for (size_t depth = strspn(rows[at].source, " \t");
         depth && at-- > 0 && is_at(rows[at].file, rows[at].line, file, --line);) {
        size_t indent = strspn(rows[at].source, " \t");
        const char *code = rows[at].source + indent;
        if (indent < depth && !strchr("#)]}", *code)) { /* which also skips an empty line */
            depth = indent;
            code += strncmp(code, "async ", strlen("async ")) == 0 ? strlen("async ") : 0;
            if (strncmp(code, "def ", strlen("def ")) == 0) {
                return code + strlen("def ");
            }
        }
    }
    return "";
}

static const char *sampled_function(const nbp_profile *profile, const char *file, int64_t line) {
    for (size_t at = 0; at < profile->frames.count; at++) {
        const nbp_frame_row *frame = &profile->frames.items[at];
        if (is_at(frame->file, frame->line, file, line) && frame->function) {
            return frame->function;
        }
    }
    return "";
}

static scope scope_of(const nbp_diff *diff, nbp_diff_table table, const nbp_diff_row *row) {
    bool is_gone = row->after_line < 0;
    const char *function = (table == NBP_DIFF_LINES ? traced_function : sampled_function)(
        is_gone ? diff->before : diff->after, row->file,
        is_gone ? row->before_line : row->after_line);
    const char *home = nbp_home_file(is_gone ? diff->before : diff->after);
    bool is_cell = row->cell >= 0 || !row->file || (table == NBP_DIFF_LINES && row->file == home);
    /* A comprehension or a lambda, as in "clean.<locals>.<genexpr>", is part of its function. */
    const char *inner = strstr(function, ".<locals>.<");
    return (scope){is_cell ? "" : basename(row->file), function,
                   inner ? (size_t)(inner - function) : strcspn(function, "([ ")};
}

/* Rows among which a line and its replacement are sought. */
typedef struct {
    const nbp_diff *diff;
    nbp_diff_row *rows;
    size_t count;
    scope scopes[MOST_ROWS_OF_AN_EDIT];
} stretch;

/* How sure it is that one row replaced another of its function; 0 or less if it did not. */
typedef double rule(const stretch *all, size_t gone, size_t added);

static double by_text(const stretch *all, size_t gone, size_t added) {
    return likeness(code_of(&all->rows[gone]), code_of(&all->rows[added])) - 0.4;
}

/* The slowest line that went, and the slowest that came. */
static double by_time(const stretch *all, size_t gone, size_t added) {
    return 1 + fmax((double)all->rows[gone].host.before, 0) +
           fmax((double)all->rows[added].host.after, 0);
}

/* A sampled line that is missing from one run may only have had no sample. So the two must be
 * alike, and as far from the nearest line of their function that both runs have. With no such line,
 * they must have one number. */
static double by_text_and_place(const stretch *all, size_t gone, size_t added) {
    int64_t line = all->rows[gone].before_line, shift = 0, distance = INT64_MAX;
    for (size_t at = 0; at < all->count; at++) {
        const nbp_diff_row *row = &all->rows[at];
        if (row->before_line >= 0 && row->after_line >= 0 &&
            llabs(row->before_line - line) < distance &&
            is_same_scope(&all->scopes[at], &all->scopes[gone])) {
            distance = llabs(row->before_line - line);
            shift = row->after_line - row->before_line;
        }
    }
    return nbp_larger(all->rows[added].after_line, 0) - nbp_larger(line, 0) == shift
               ? by_text(all, gone, added)
               : 0;
}

/* Joins the surest pair. False if there is none. */
static bool join_one(stretch *all, rule *sureness) {
    nbp_diff_row *rows = all->rows, *gone = NULL, *added = NULL;
    double best = 0;
    for (size_t old = 0; old < all->count; old++) {
        for (size_t at = 0; is_unpaired(&rows[old], NBP_GONE) && at < all->count; at++) {
            bool may_pair = is_unpaired(&rows[at], NBP_NEW) &&
                            is_same_scope(&all->scopes[old], &all->scopes[at]);
            double sure = may_pair ? sureness(all, old, at) : 0;
            if (sure > best) {
                best = sure;
                gone = &rows[old];
                added = &rows[at];
            }
        }
    }
    if (gone) {
        *added = nbp_diff_join(all->diff, gone, added);
        gone->name = NULL;
    }
    return gone != NULL;
}

static void join_stretch(const nbp_diff *diff, nbp_diff_table table, nbp_diff_row *rows,
                         size_t count) {
    if (count < 2 || count > MOST_ROWS_OF_AN_EDIT) {
        return;
    }
    stretch all = {.diff = diff, .rows = rows, .count = count};
    for (size_t at = 0; at < count; at++) {
        all.scopes[at] = scope_of(diff, table, &rows[at]);
    }
    while (join_one(&all, table == NBP_DIFF_LINES ? by_text : by_text_and_place)) {
    }
    if (table == NBP_DIFF_LINES) {
        join_one(&all, by_time);
    }
}

size_t nbp_join_edits(const nbp_diff *diff, nbp_diff_table table, nbp_diff_row *rows) {
    size_t count = diff->tables[table].count, kept = 0;
    /* Sampled lines lack their neighbours, so a line and its replacement may stand far apart. */
    if (table == NBP_DIFF_INNER_LINES) {
        join_stretch(diff, table, rows, count);
    }
    for (size_t first = 0, end; table == NBP_DIFF_LINES && first < count; first = end + 1) {
        end = first;
        while (end < count && (rows[end].before_line < 0 || rows[end].after_line < 0)) {
            end++;
        }
        join_stretch(diff, table, rows + first, end - first);
    }
    for (size_t at = 0; at < count; at++) {
        if (rows[at].name) {
            rows[kept++] = rows[at];
        }
    }
    return kept;
}
