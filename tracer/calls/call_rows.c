#include "tracer/calls/call_rows.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    nbp_tally self, total;
    int64_t calls, row;
    bool is_hot;
} function_sums;

/* A sampled path may get less time than its probes cost, because its samples happened to fall on
 * its caller. So the caller makes up the difference, and totals stay unbiased. */
static void subtract_probes(nbp_tally *own, const nbp_call_tree *tree, double ns_per_tick) {
    for (size_t at = tree->paths.count - 1; at > 0; at--) {
        const nbp_call_path *path = &tree->paths.items[at];
        own[at].host_ns -= (double)path->probe_ticks * ns_per_tick;
        if (own[at].host_ns < 0) {
            own[path->parent].host_ns += path->is_hot ? own[at].host_ns : 0;
            own[at].host_ns = 0;
        }
    }
}

static void sum_paths(function_sums *sums, const nbp_tally *own, nbp_tally *totals,
                      const nbp_call_tree *tree) {
    for (size_t at = tree->paths.count - 1; at > 0; at--) {
        const nbp_call_path *path = &tree->paths.items[at];
        function_sums *sum = &sums[path->function];
        nbp_tally_add(&totals[at], &own[at]);
        nbp_tally_add(&totals[path->parent], &totals[at]);
        nbp_tally_add(&sum->self, &own[at]);
        if (!path->is_recursive) {
            nbp_tally_add(&sum->total, &totals[at]);
        }
        sum->calls += path->calls;
        sum->is_hot |= path->is_hot;
    }
}

static void set_totals(function_sums *sums, const nbp_site_figures *figures) {
    for (size_t at = 0; at < figures->totals.count; at++) {
        const nbp_row_value *given = &figures->totals.items[at];
        if (given->row.is_function) {
            sums[given->row.number].total.collected.of[given->figure] = given->value;
        }
    }
}

static int64_t calls_of(uint32_t function, int64_t calls, const nbp_outcome *outcome) {
    /* IPython runs each top-level statement as a code object of its own. */
    return !outcome->has_counts ? NBP_NONE : function == NBP_CELL_FUNCTION ? 1 : calls;
}

static bool add_functions(nbp_profile *profile, function_sums *sums, const nbp_call_tracer *tracer,
                          const nbp_outcome *outcome) {
    double sample_ns = nbp_shares_mean_weight(&tracer->shares) * outcome->ns_per_tick;
    for (uint32_t at = 1; at < tracer->tree.functions.count; at++) {
        const nbp_function *function = &tracer->tree.functions.items[at];
        if (!function->has_path) {
            continue;
        }
        sums[at].row = (int64_t)profile->functions.count;
        nbp_function_row *row = nbp_profile_add(profile, functions);
        if (!row) {
            return false;
        }
        row->name = nbp_profile_keep(profile, function->name);
        row->file = nbp_profile_keep(profile, function->file);
        row->line = function->file ? function->line : NBP_NONE;
        row->calls = calls_of(at, sums[at].calls, outcome);
        row->is_own = function->origin == NBP_ORIGIN_OWN;
        row->figures = nbp_tally_figures(&sums[at].self, &sums[at].total,
                                         sums[at].is_hot ? sample_ns : 0, outcome);
    }
    return true;
}

static bool add_paths(nbp_profile *profile, const function_sums *sums, const nbp_tally *own,
                      const nbp_tally *totals, const nbp_call_tree *tree,
                      const nbp_outcome *outcome) {
    for (size_t at = 1; at < tree->paths.count; at++) {
        const nbp_call_path *path = &tree->paths.items[at];
        nbp_call_path_row *row = nbp_profile_add(profile, call_paths);
        if (!row) {
            return false;
        }
        nbp_figures figures = nbp_tally_figures(&own[at], &totals[at], 0, outcome);
        nbp_path_set_figures(row, &figures);
        row->parent = path->parent ? (int64_t)path->parent - 1 : NBP_NONE;
        row->function = sums[path->function].row;
        row->line_row = path->line_row < profile->lines.count ? (int64_t)path->line_row : NBP_NONE;
        row->calls = calls_of(path->function, path->calls, outcome);
    }
    return true;
}

bool nbp_call_rows_fill(nbp_profile *profile, const nbp_call_tracer *tracer,
                        const nbp_outcome *outcome) {
    const nbp_call_tree *tree = &tracer->tree;
    nbp_tally *own = nbp_tally_buckets(&tracer->shares, tree->ticks.items, tree->paths.count,
                                       nbp_site_call_path, outcome);
    nbp_tally *totals = calloc(tree->paths.count, sizeof *totals);
    function_sums *sums = calloc(tree->functions.count, sizeof *sums);
    bool ok = own && totals && sums;
    if (ok) {
        subtract_probes(own, tree, outcome->ns_per_tick);
        sum_paths(sums, own, totals, tree);
        set_totals(sums, outcome->figures);
        ok = add_functions(profile, sums, tracer, outcome) &&
             add_paths(profile, sums, own, totals, tree, outcome);
    }
    if (tree->functions.items[NBP_OTHER_FUNCTIONS].has_path) {
        nbp_profile_note(profile, "Functions after the first %d are summed in <other functions>.",
                         NBP_MOST_FUNCTIONS);
    }
    if (tree->has_cut_paths) {
        nbp_profile_note(profile,
                         "There were more than %d call paths. Calls on the later ones are counted "
                         "and timed, but their callers' totals leave them out.",
                         NBP_MOST_PATHS);
    }
    free(own);
    free(totals);
    free(sums);
    return ok;
}

void nbp_track_name(char name[NBP_TRACK_NAME_BYTES], long thread_id, long cell_thread_id) {
    if (thread_id == cell_thread_id) {
        snprintf(name, NBP_TRACK_NAME_BYTES, "main thread");
    } else {
        snprintf(name, NBP_TRACK_NAME_BYTES, "thread %ld", thread_id);
    }
}

bool nbp_call_rows_fill_events(nbp_profile *profile, const nbp_call_tracer *tracer,
                               int64_t start_ticks, long cell_thread_id, double ns_per_tick) {
    for (size_t at = 0; at < tracer->spans.count; at++) {
        const nbp_call_span *span = &tracer->spans.items[at];
        nbp_event_row *event = nbp_profile_add(profile, events);
        if (!event) {
            return false;
        }
        char track[NBP_TRACK_NAME_BYTES];
        nbp_track_name(track, span->thread_id, cell_thread_id);
        event->name = nbp_profile_keep(profile, tracer->tree.functions.items[span->function].name);
        event->kind = nbp_profile_keep(profile, "call");
        event->track = nbp_profile_keep(profile, track);
        event->start_ns = (int64_t)((double)(span->start_ticks - start_ticks) * ns_per_tick);
        event->duration_ns =
            (int64_t)((double)(span->end_ticks - start_ticks) * ns_per_tick) - event->start_ns;
    }
    int64_t dropped = -(int64_t)tracer->spans.count;
    for (size_t at = 1; at < tracer->tree.paths.count; at++) {
        dropped += tracer->tree.paths.items[at].entries;
    }
    if (tracer->most_spans && dropped > 0) {
        nbp_profile_note(
            profile,
            "The timeline keeps the first %zu calls and dropped %lld; the tables count "
            "them all. Raise max_events to keep more.",
            tracer->spans.count, (long long)dropped);
    }
    return true;
}
