#include "tracer/profile/diff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tracer/profile/diff_match.h"

const char *const nbp_diff_table_names[NBP_DIFF_TABLE_COUNT] = {
    "lines", "inner_lines", "functions", "layers", "device_ops", "dispatches", "steps",
};

static nbp_change judge(int64_t before, int64_t after, double noise) {
    nbp_change change = {.before = before, .after = after};
    double growth = (double)nbp_larger(after, 0) - (double)nbp_larger(before, 0);
    change.is_beyond_noise = fabs(growth) > noise;
    change.verdict = !change.is_beyond_noise ? NBP_SAME : growth < 0 ? NBP_FASTER : NBP_SLOWER;
    return change;
}

static int64_t own_run_ns(const nbp_diff *diff, const nbp_profile *profile) {
    bool both_have_outputs = diff->before->output_ns >= 0 && diff->after->output_ns >= 0;
    return nbp_plus(nbp_plus(nbp_run_ns(profile), profile->device_tail_ns),
                    both_have_outputs ? nbp_notable_output_ns(profile) : 0);
}

/* A job takes as long as its slowest rank. */
static int64_t run_ns(const nbp_diff *diff, const nbp_profile *profile) {
    int64_t longest_ns = profile->per_rank.count ? 0 : own_run_ns(diff, profile);
    for (size_t at = 0; at < profile->per_rank.count; at++) {
        longest_ns = nbp_larger(longest_ns, own_run_ns(diff, profile->per_rank.items[at]));
    }
    return longest_ns;
}

/* One row varies more between runs than their sum does, so its sources of noise add up. A minor
 * row can be off by half from one stall, and must then do more than double to count. */
double nbp_diff_noise(const nbp_diff *diff, nbp_figure_unit unit, int64_t before, int64_t after) {
    double noise = diff->noise_percent / 100 * (double)nbp_larger(before, after);
    if (unit != NBP_IN_NS) {
        return noise + (unit == NBP_IN_BYTES ? NBP_NOISE_FLOOR_BYTES : 0);
    }
    double runs_ns[] = {(double)diff->whole.before, (double)diff->whole.after};
    double stall_ns = fmin(fmin((double)before, (double)after), fmax(runs_ns[0], runs_ns[1]) / 50);
    return noise + fmax(stall_ns, fmin(runs_ns[0], runs_ns[1]) / 200) + NBP_NOISE_FLOOR_NS;
}

static nbp_change judge_row(const nbp_diff *diff, nbp_figure_unit unit, int64_t before,
                            int64_t after, int64_t error, nbp_verdict presence) {
    double noise = nbp_diff_noise(diff, unit, before, after) + 3 * (double)nbp_larger(error, 0);
    nbp_change change = judge(before, after, noise);
    if (presence != NBP_SAME) {
        change.verdict = before < 0 && after < 0 ? NBP_SAME : presence;
    } else if (before < 0 || after < 0) {
        change = judge(before, after, INFINITY); /* one of the runs did not measure it */
    }
    return change;
}

/* One of the two may be NULL. */
static bool add_row(nbp_diff *diff, nbp_diff_table table, const nbp_diff_item *before,
                    const nbp_diff_item *after) {
    const nbp_diff_item missing = {.line = NBP_NONE,
                                   .count = NBP_NONE,
                                   .host_ns = NBP_NONE,
                                   .device_ns = NBP_NONE,
                                   .figures = nbp_no_figures()};
    nbp_verdict presence = !before ? NBP_NEW : !after ? NBP_GONE : NBP_SAME;
    before = before ? before : &missing;
    after = after ? after : &missing;
    const nbp_diff_item *latest = presence == NBP_GONE ? before : after;
    int64_t error_ns =
        nbp_combine(NBP_FIELD_ERROR, before->figures.error_ns, after->figures.error_ns);
    nbp_diff_row *row = nbp_array_push(&diff->tables[table]);
    if (row) {
        *row = (nbp_diff_row){
            .name = latest->name,
            .file = latest->file,
            .cell = latest->cell,
            .before_line = before->line,
            .after_line = after->line,
            .before_count = before->count,
            .after_count = after->count,
            .is_own = latest->is_own,
            .host = judge_row(diff, NBP_IN_NS, before->host_ns, after->host_ns, error_ns, presence),
            .device = judge_row(diff, NBP_IN_NS, before->device_ns, after->device_ns, 0, presence),
        };
    }
    for (nbp_figure_id id = 0; row && id < NBP_FIGURE_COUNT; id++) {
        const nbp_figure *figure = &nbp_figure_table[id];
        bool is_part = figure->scope == NBP_SCOPE_PART || figure->scope == NBP_SCOPE_SAMPLED;
        row->figures[id] = judge_row(diff, figure->unit, before->figures.of[id],
                                     after->figures.of[id], is_part ? error_ns : 0, presence);
    }
    return row != NULL;
}

nbp_diff_row nbp_diff_join(const nbp_diff *diff, const nbp_diff_row *gone,
                           const nbp_diff_row *added) {
    int64_t error_ns = nbp_combine(NBP_FIELD_ERROR, gone->figures[NBP_FIGURE_ERROR].before,
                                   added->figures[NBP_FIGURE_ERROR].after);
    nbp_diff_row row = *added;
    row.replaced = gone->name;
    row.before_line = gone->before_line;
    row.before_count = gone->before_count;
    row.host = judge_row(diff, NBP_IN_NS, gone->host.before, added->host.after, error_ns, NBP_SAME);
    row.device = judge_row(diff, NBP_IN_NS, gone->device.before, added->device.after, 0, NBP_SAME);
    for (nbp_figure_id id = 0; id < NBP_FIGURE_COUNT; id++) {
        row.figures[id] = judge_row(diff, nbp_figure_table[id].unit, gone->figures[id].before,
                                    added->figures[id].after, 0, NBP_SAME);
    }
    return row;
}

static nbp_match *keys_of(const nbp_diff_items *items) {
    nbp_match *matches = calloc(items->count + 1, sizeof *matches);
    for (size_t at = 0; matches && at < items->count; at++) {
        matches[at].key = items->items[at].key;
    }
    return matches;
}

/* Adds the run of rows that are gone from index `first` on, but for blank lines. */
static bool add_gone(nbp_diff *diff, nbp_diff_table table, const nbp_diff_items *before,
                     const nbp_match *matches, size_t first) {
    for (size_t at = first; at < before->count && matches[at].partner == NBP_UNMATCHED; at++) {
        const char *name = before->items[at].name;
        if (name[strspn(name, " \t")] && !add_row(diff, table, &before->items[at], NULL)) {
            return false;
        }
    }
    return true;
}

static bool compare_table(nbp_diff *diff, nbp_diff_table table) {
    nbp_diff_items before = {0}, after = {0};
    bool ok = nbp_diff_gather(&before, diff->before, table) &&
              nbp_diff_gather(&after, diff->after, table);
    nbp_match *old = keys_of(&before), *new = keys_of(&after);
    ok = ok && old && new &&nbp_match_lists(old, before.count, new, after.count) &&
         add_gone(diff, table, &before, old, 0);
    for (size_t at = 0; ok && at < after.count; at++) {
        size_t partner = new[at].partner;
        ok = partner == NBP_UNMATCHED
                 ? add_row(diff, table, NULL, &after.items[at])
                 : add_row(diff, table, &before.items[partner], &after.items[at]) &&
                       add_gone(diff, table, &before, old, partner + 1);
    }
    free(old);
    free(new);
    nbp_array_free(&before);
    nbp_array_free(&after);
    return ok;
}

/* An earlier release's profile has none, which does not mean that its lines took no time. */
static bool has_samples(const nbp_profile *profile) {
    return profile->inner_lines.count || profile->moments.count;
}

bool nbp_diff_profiles(nbp_diff *diff, const nbp_profile *before, const nbp_profile *after,
                       double noise_percent, nbp_error *error) {
    static const int64_t view_of[NBP_DIFF_TABLE_COUNT] = {
        [NBP_DIFF_LINES] = NBP_VIEW_LINES,
        [NBP_DIFF_INNER_LINES] = NBP_VIEW_LINES, /* which decides what lines are inner ones */
        [NBP_DIFF_FUNCTIONS] = NBP_VIEW_FUNCTIONS,
        [NBP_DIFF_LAYERS] = NBP_VIEW_LAYERS,
    };
    *diff = (nbp_diff){.before = before, .after = after, .noise_percent = noise_percent};
    if (before->wall_ns <= 0 || after->wall_ns <= 0) {
        return nbp_fail(error, NBP_ERROR_VALUE, "the '%s' profile is empty: nothing was recorded",
                        before->wall_ns <= 0 ? "before" : "after");
    }
    int64_t before_ns = run_ns(diff, before);
    diff->whole = judge(before_ns, run_ns(diff, after),
                        fmax(noise_percent / 100 * (double)before_ns, NBP_NOISE_FLOOR_NS));
    bool has_peaks = before->peak_bytes >= 0 && after->peak_bytes >= 0;
    double noise_bytes = noise_percent / 100 * (double)before->peak_bytes;
    diff->peak = judge(before->peak_bytes, after->peak_bytes,
                       has_peaks ? fmax(noise_bytes, NBP_NOISE_FLOOR_BYTES) : INFINITY);
    diff->lone_views = nbp_larger(before->views, 0) ^ nbp_larger(after->views, 0);
    for (nbp_diff_table table = 0; table < NBP_DIFF_TABLE_COUNT; table++) {
        bool is_lone =
            diff->lone_views & view_of[table] ||
            (table == NBP_DIFF_INNER_LINES && !(has_samples(before) && has_samples(after)));
        if (!is_lone && !compare_table(diff, table)) {
            return nbp_fail_memory(error);
        }
    }
    return true;
}

void nbp_diff_free(nbp_diff *diff) {
    for (nbp_diff_table table = 0; table < NBP_DIFF_TABLE_COUNT; table++) {
        nbp_array_free(&diff->tables[table]);
    }
}
