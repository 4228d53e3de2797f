/* The report of a diff: the verdict, the source with each line's change, and the rows that moved.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "magics/report/format/locations.h"
#include "magics/report/format/ranking.h"
#include "magics/report/views/diff_edits.h"
#include "magics/report/writers/writer.h"
#include "tracer/profile/figures.h"

enum {
    SHORT_CELL_LINES = 50,
    USUAL_ROWS = 12,
    CAUSE_COLUMNS = 200,
};

static const struct {
    const char *title, *label_title, *noun;
    nbp_report_view view; /* the only one, besides all, that has it */
} tables[NBP_DIFF_TABLE_COUNT] = {
    [NBP_DIFF_LINES] = {"Lines, by self time", "Source", "line", NBP_SHOW_LINES},
    [NBP_DIFF_INNER_LINES] = {"Sampled lines that changed, by self time", "Source", "line",
                              NBP_SHOW_LINES},
    [NBP_DIFF_FUNCTIONS] = {"Functions that changed, by total time", "Function", "function",
                            NBP_SHOW_FUNCTIONS},
    [NBP_DIFF_LAYERS] = {"Layers that changed, forward and backward", "Layer", "layer",
                         NBP_SHOW_LAYERS},
    [NBP_DIFF_DEVICE_OPS] = {"Device operations that changed", "Operation", "operation",
                             NBP_SHOW_ALL},
    [NBP_DIFF_DISPATCHES] = {"Routed calls that changed, in host wall time", "Call", "call",
                             NBP_SHOW_ALL},
    [NBP_DIFF_STEPS] = {"Steps that changed", "", "step", NBP_SHOW_ALL},
};

static int64_t growth(const nbp_change *change) {
    return change->is_beyond_noise ? nbp_larger(change->after, 0) - nbp_larger(change->before, 0)
                                   : 0;
}

/* The greater of its changes on the host and on the device; 0 within noise. */
static int64_t movement_ns(const nbp_diff_row *row) {
    return nbp_larger(llabs(growth(&row->host)), llabs(growth(&row->device)));
}

static double ratio_of(const nbp_change *change) {
    return (double)change->after / fmax((double)change->before, 1);
}

static int64_t change_value(const nbp_change *change) {
    switch (change->verdict) {
    case NBP_SAME:
        return NBP_CHANGE_NOISE;
    case NBP_NEW:
        return NBP_CHANGE_NEW;
    case NBP_GONE:
        return NBP_CHANGE_GONE;
    default:
        return change->before ? (int64_t)fmin(NBP_ONE * ratio_of(change), 1e18) : INT64_MAX;
    }
}

/* A row with its name and where it is, and no figures yet. */
static nbp_row *add_label(nbp_sheet *sheet, const nbp_diff *diff, nbp_diff_table table,
                          const nbp_diff_row *changed) {
    bool is_gone = changed->host.verdict == NBP_GONE || changed->device.verdict == NBP_GONE;
    int64_t line = is_gone ? changed->before_line : changed->after_line;
    bool is_inner = table == NBP_DIFF_INNER_LINES;
    const char *label = is_inner                  ? nbp_unindented(changed->name)
                        : table == NBP_DIFF_STEPS ? ""
                                                  : changed->name;
    nbp_row *row = nbp_sheet_add(
        sheet, table == NBP_DIFF_LINES || is_inner ? NBP_ROW_SOURCE : NBP_ROW_NAME, label);
    row->tone = is_gone ? NBP_TONE_GONE : NBP_TONE_PLAIN;
    row->values[NBP_COLUMN_LINE] = table == NBP_DIFF_LINES ? changed->after_line : NBP_NONE;
    row->values[NBP_COLUMN_STEP] = table == NBP_DIFF_STEPS ? line : NBP_NONE;
    const char *home = nbp_home_file(is_gone ? diff->before : diff->after);
    bool has_location = table == NBP_DIFF_FUNCTIONS || is_inner || changed->file != home;
    nbp_shown aside =
        nbp_cell_location(home, has_location ? changed->file : NULL, changed->cell, line);
    if (changed->before_count > 0 && changed->after_count > 0 &&
        changed->before_count != changed->after_count) {
        size_t size = strlen(aside.text);
        snprintf(aside.text + size, sizeof aside.text - size, "%sran %s → %s times",
                 size ? ", " : "", nbp_as_count(changed->before_count).text,
                 nbp_as_count(changed->after_count).text);
    }
    row->aside = nbp_sheet_keep(sheet, aside.text);
    return row;
}

static void add_row(nbp_sheet *sheet, const nbp_diff *diff, nbp_diff_table table,
                    const nbp_diff_row *changed) {
    nbp_row *row = add_label(sheet, diff, table, changed);
    row->values[NBP_COLUMN_BEFORE] = changed->host.before;
    row->values[NBP_COLUMN_AFTER] = changed->host.after;
    row->values[NBP_COLUMN_DIFFERENCE] = llabs(growth(&changed->host));
    if (movement_ns(changed) && movement_ns(changed) == sheet->whole_ns) {
        row->tone = NBP_TONE_HOT;
    }
    row->values[NBP_COLUMN_CHANGE] = change_value(&changed->host);
    if (changed->device.before > 0 || changed->device.after > 0) {
        row->values[NBP_COLUMN_DEVICE_BEFORE] = changed->device.before;
        row->values[NBP_COLUMN_DEVICE_AFTER] = changed->device.after;
        row->values[NBP_COLUMN_DEVICE_CHANGE] = change_value(&changed->device);
    }
    if (changed->replaced) {
        size_t indent = strspn(row->label, " ");
        nbp_shown label;
        snprintf(label.text, sizeof label.text, "was: %.1000s", nbp_unindented(changed->replaced));
        nbp_sheet_add(sheet, NBP_ROW_DETAIL, label.text)->indent = indent + 2;
    }
}

/* Returns how many rows belong in the report. They come first in `ranked`. */
static size_t rank_rows(const nbp_diff *diff, nbp_diff_table table, nbp_ranked *ranked) {
    size_t count = 0;
    for (size_t at = 0; at < diff->tables[table].count; at++) {
        const nbp_diff_row *row = &diff->tables[table].items[at];
        int64_t key = movement_ns(row);
        if (table == NBP_DIFF_LINES) { /* an edit is worth showing, however little it changed */
            key = nbp_plus(key, row->host.verdict != NBP_SAME || row->replaced);
        }
        if (key || (table == NBP_DIFF_LINES && diff->tables[table].count <= SHORT_CELL_LINES)) {
            ranked[count++] = (nbp_ranked){.key = key, .index = at};
        }
    }
    nbp_rank(ranked, count);
    return count;
}

static void add_lines(nbp_sheet *sheet, const nbp_diff *diff, nbp_ranked *ranked, size_t shown) {
    for (size_t rank = 0; rank < shown; rank++) {
        ranked[rank].key = 0;
    }
    nbp_rank(ranked, shown);
    for (size_t rank = 0, next = 0; shown && rank <= shown; rank++) {
        size_t at = rank < shown ? ranked[rank].index : diff->tables[NBP_DIFF_LINES].count;
        if (at > next) {
            nbp_sheet_fold(sheet, at - next, "line");
        }
        if (rank < shown) {
            add_row(sheet, diff, NBP_DIFF_LINES, &diff->tables[NBP_DIFF_LINES].items[at]);
        }
        next = at + 1;
    }
}

/* A chain of calls inside a library repeats one change, and would fill the table with it. */
static bool repeats(const nbp_diff_row *row, const nbp_diff_row *above) {
    return above && !above->is_own && row->host.verdict == above->host.verdict &&
           movement_ns(above) - movement_ns(row) < movement_ns(above) / 50;
}

/* The user's own rows first. */
static void add_movers(nbp_writer *writer, nbp_sheet *sheet, const nbp_diff *diff,
                       nbp_diff_table table, const nbp_ranked *ranked, size_t count) {
    size_t room = nbp_rows_to_show(writer, count, USUAL_ROWS);
    bool skips_repeats = table == NBP_DIFF_FUNCTIONS && room < count;
    const nbp_diff_row *above = NULL;
    size_t shown = 0;
    for (int own = 1; own >= 0; own--) {
        for (size_t rank = 0; rank < count && shown < room; rank++) {
            const nbp_diff_row *row = &diff->tables[table].items[ranked[rank].index];
            if (row->is_own == own && !(skips_repeats && repeats(row, above))) {
                add_row(sheet, diff, table, row);
                above = row;
                shown++;
            }
        }
    }
    if (shown < count) {
        nbp_sheet_fold(sheet, count - shown, tables[table].noun);
    }
}

static void write_table(nbp_writer *writer, const nbp_diff *diff, nbp_diff_table table) {
    nbp_ranked *ranked = nbp_scratch(writer, diff->tables[table].count, sizeof *ranked);
    if (!ranked) {
        return;
    }
    nbp_sheet sheet = {.title = tables[table].title, .label_title = tables[table].label_title};
    size_t count = rank_rows(diff, table, ranked);
    /* The greatest change in time, which is stressed. */
    sheet.whole_ns = count ? movement_ns(&diff->tables[table].items[ranked[0].index]) : 0;
    if (table == NBP_DIFF_LINES) {
        add_lines(&sheet, diff, ranked, nbp_rows_to_show(writer, count, SHORT_CELL_LINES));
    } else {
        add_movers(writer, &sheet, diff, table, ranked, count);
    }
    nbp_write_sheet(writer, &sheet);
    free(ranked);
}

/* The rows in which one of the other figures moved, the farthest first. */
static void write_figure(nbp_writer *writer, const nbp_diff *diff, nbp_diff_table table,
                         nbp_figure_id id) {
    const nbp_diff_row *rows = diff->tables[table].items;
    nbp_ranked *ranked = nbp_scratch(writer, diff->tables[table].count, sizeof *ranked);
    if (!ranked) {
        return;
    }
    size_t count = 0;
    for (size_t at = 0; at < diff->tables[table].count; at++) {
        ranked[count] = (nbp_ranked){.key = llabs(growth(&rows[at].figures[id])), .index = at};
        count += ranked[count].key > 0;
    }
    nbp_rank(ranked, count);
    char title[128];
    snprintf(title, sizeof title, "%s, by %s", nbp_figure_table[id].title,
             table == NBP_DIFF_INNER_LINES ? "inner line" : tables[table].noun);
    nbp_sheet sheet = {.title = title,
                       .label_title = tables[table].label_title,
                       .unit = nbp_figure_table[id].unit};
    size_t shown = nbp_rows_to_show(writer, count, USUAL_ROWS);
    for (size_t rank = 0; rank < shown; rank++) {
        const nbp_diff_row *changed = &rows[ranked[rank].index];
        nbp_row *row = add_label(&sheet, diff, table, changed);
        row->values[NBP_COLUMN_FIGURE_BEFORE] = changed->figures[id].before;
        row->values[NBP_COLUMN_FIGURE_AFTER] = changed->figures[id].after;
        row->values[NBP_COLUMN_FIGURE_CHANGE] = change_value(&changed->figures[id]);
    }
    if (shown < count) {
        nbp_sheet_fold(&sheet, count - shown, tables[table].noun);
    }
    nbp_write_sheet(writer, &sheet);
    free(ranked);
}

static void write_figures(nbp_writer *writer, const nbp_diff *diff, nbp_diff_table table) {
    for (nbp_figure_id id = 0; id < NBP_FIGURE_COUNT; id++) {
        if (nbp_figure_table[id].is_compared && nbp_column_of(id) != NBP_COLUMN_COUNT) {
            write_figure(writer, diff, table, id);
        }
    }
}

static int64_t host_movement_ns(const nbp_diff_row *row) {
    return row ? llabs(growth(&row->host)) : 0;
}

/* NULL if none moved. */
static const nbp_diff_row *farthest_moved(const nbp_diff *diff, nbp_diff_table table) {
    const nbp_diff_row *top = NULL;
    for (size_t at = 0; at < diff->tables[table].count; at++) {
        const nbp_diff_row *row = &diff->tables[table].items[at];
        top = host_movement_ns(row) > host_movement_ns(top) ? row : top;
    }
    return top;
}

static void add_greatest_change(nbp_text *sentences, const nbp_diff *diff) {
    static const char *const verbs[] = {[NBP_FASTER] = "takes less time, by",
                                        [NBP_SLOWER] = "takes more time, by",
                                        [NBP_NEW] = "is new, and takes",
                                        [NBP_GONE] = "is gone, and with it"};
    const nbp_diff_row *top = farthest_moved(diff, NBP_DIFF_LINES);
    const nbp_diff_row *inner = farthest_moved(diff, NBP_DIFF_INNER_LINES);
    top = host_movement_ns(inner) > host_movement_ns(top) / 2 ? inner : top;
    if (top && top->replaced) {
        nbp_text_format(sentences, " " NBP_CODE("%s") " became " NBP_CODE("%s") ", which",
                        nbp_quote(top->replaced).text, nbp_quote(top->name).text);
    } else if (top) {
        nbp_text_format(sentences, " " NBP_CODE("%s"), nbp_quote(top->name).text);
    }
    if (top) {
        nbp_text_format(sentences, " %s %s.", verbs[top->host.verdict],
                        nbp_as_time(host_movement_ns(top)).text);
    }
}

static void say_verdict(nbp_writer *writer, const nbp_diff *diff) {
    const nbp_change *whole = &diff->whole;
    nbp_text sentences = {0};
    nbp_text_format(&sentences, NBP_STRONG("%s") ": %s before, %s after.",
                    whole->verdict == NBP_SAME ? "No change beyond noise overall"
                                               : nbp_as_change(ratio_of(whole)).text,
                    nbp_as_time(whole->before).text, nbp_as_time(whole->after).text);
    add_greatest_change(&sentences, diff);
    if (diff->before->output_ns >= 0 && diff->after->output_ns >= 0 &&
        (nbp_notable_output_ns(diff->before) || nbp_notable_output_ns(diff->after))) {
        nbp_text_format(&sentences, " The outputs took %s before, and %s after.",
                        nbp_as_time(diff->before->output_ns).text,
                        nbp_as_time(diff->after->output_ns).text);
    }
    nbp_say_text(writer, NBP_SAY_LEAD, &sentences);
}

/* A run that was cut short looks faster. Its profile has a note with these words: docs/files.md. */
static void say_if_partial(nbp_writer *writer, const nbp_profile *profile, const char *which) {
    static const char words[] = "This profile is partial: ";
    for (size_t at = 0; at < profile->notes.count; at++) {
        const char *found = strstr(profile->notes.items[at], words);
        if (found) {
            nbp_say(writer, NBP_SAY_FACT, NBP_STRONG("The run %s is partial") ": %s", which,
                    nbp_show(found + strlen(words), CAUSE_COLUMNS).text);
            return;
        }
    }
}

static void say_peaks(nbp_writer *writer, const nbp_change *peak) {
    if (peak->before >= 0 && peak->after >= 0) {
        double ratio = (double)nbp_larger(peak->after, 1) / (double)nbp_larger(peak->before, 1);
        nbp_say(writer, NBP_SAY_FACT, "Peak memory: " NBP_STRONG("%s") ", %s before and %s after.",
                peak->verdict == NBP_SAME ? "no change beyond noise" : nbp_as_growth(ratio).text,
                nbp_as_bytes(peak->before).text, nbp_as_bytes(peak->after).text);
    } else if (peak->before >= 0 || peak->after >= 0) {
        nbp_say(writer, NBP_SAY_NOTE,
                NBP_STRONG("Note:") " Only one of the two recorded memory, so it is not compared.");
    }
}

static void say_caveats(nbp_writer *writer, const nbp_diff *diff) {
    static const char *const views[] = {"lines", "functions", "layers"};
    for (size_t bit = 0; bit < NBP_COUNT(views); bit++) {
        if (diff->lone_views & 1 << bit) {
            nbp_say(
                writer, NBP_SAY_NOTE,
                NBP_STRONG("Note:") " Only one of the two recorded %s, so they are not compared.",
                views[bit]);
        }
    }
    size_t before_ranks = diff->before->per_rank.count, after_ranks = diff->after->per_rank.count;
    if (before_ranks != after_ranks) {
        nbp_say(writer, NBP_SAY_NOTE,
                NBP_STRONG("Note:") " Rows are sums over ranks: %zu before, and %zu after.",
                before_ranks ? before_ranks : 1, after_ranks ? after_ranks : 1);
    }
    nbp_say(writer, NBP_SAY_FOOTNOTE,
            "Times leave out the cost of profiling. A difference within %s or %s counts as noise, "
            "and more in a minor row.",
            nbp_as_share((int64_t)(diff->noise_percent * NBP_ONE / 100), NBP_ONE).text,
            nbp_as_time(NBP_NOISE_FLOOR_NS).text);
}

static void write_diff(nbp_writer *writer, const void *subject) {
    const nbp_diff *diff = subject;
    nbp_report_view view = writer->request->view;
    say_verdict(writer, diff);
    say_if_partial(writer, diff->before, "before");
    say_if_partial(writer, diff->after, "after");
    say_peaks(writer, &diff->peak);
    for (nbp_diff_table table = 0; table < NBP_DIFF_TABLE_COUNT; table++) {
        if (view == NBP_SHOW_ALL || view == tables[table].view) {
            write_table(writer, diff, table);
            write_figures(writer, diff, table);
        }
    }
    say_caveats(writer, diff);
}

void nbp_render_diff(const nbp_diff *diff, const nbp_report_request *request, nbp_text *out) {
    nbp_diff edited = *diff;
    for (nbp_diff_table table = NBP_DIFF_LINES; table <= NBP_DIFF_INNER_LINES; table++) {
        size_t count = diff->tables[table].count;
        nbp_diff_row *rows = edited.tables[table].items = calloc(count + 1, sizeof *rows);
        out->failed |= !rows;
        if (rows && count) {
            memcpy(rows, diff->tables[table].items, count * sizeof *rows);
            edited.tables[table].count = nbp_join_edits(diff, table, rows);
        }
    }
    if (!out->failed) {
        nbp_write_report(write_diff, &edited, request, out);
    }
    free(edited.tables[NBP_DIFF_LINES].items);
    free(edited.tables[NBP_DIFF_INNER_LINES].items);
}
