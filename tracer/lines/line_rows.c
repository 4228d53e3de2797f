#include "tracer/lines/line_rows.h"

#include "tracer/lines/line_sums.h"
#include "tracer/profile/schema.h"

#include <stdlib.h>
#include <string.h>

static bool count_hits(int64_t *hits, const nbp_sources *sources) {
    for (size_t slot = 0; slot < sources->plans.capacity; slot++) {
        const nbp_plan *plan = nbp_sources_plan_in(sources, slot);
        if (plan && !nbp_plan_add_hits(plan, hits)) {
            return false;
        }
    }
    return true;
}

bool nbp_line_rows_fill(nbp_profile *profile, const nbp_line_tracer *tracer,
                        const nbp_outcome *outcome) {
    const nbp_sources *sources = tracer->chains->sources;
    nbp_line_sums *sums =
        nbp_line_sums_new(tracer->chains, &tracer->shares, tracer->chains->ticks.items,
                          NBP_SELF_TO_TRACED_LINE, outcome);
    int64_t *hits = calloc(sources->rows.count + 1, sizeof *hits);
    bool ok = sums && hits && count_hits(hits, sources);
    double sample_ns = nbp_shares_mean_weight(&tracer->shares) * outcome->ns_per_tick;
    for (size_t at = 0; ok && at < sources->rows.count; at++) {
        const nbp_source_row *source = &sources->rows.items[at];
        nbp_line_row *row = nbp_profile_add(profile, lines);
        if (!row) {
            ok = false;
            break;
        }
        row->file = nbp_profile_keep(profile, source->file);
        row->source = nbp_profile_keep(profile, source->text);
        row->line = source->line;
        bool is_measured = source->is_traced || hits[at] > 0 || sums[at].total.host_ns > 0;
        if (is_measured) {
            bool is_sampled = source->is_hot || !outcome->has_counts;
            row->figures = nbp_tally_figures(&sums[at].self, &sums[at].total,
                                             is_sampled ? sample_ns : 0, outcome);
        }
        if (is_measured && outcome->has_counts) {
            row->hits = hits[at] < 0 || source->is_undercounted ? NBP_NONE : hits[at];
            row->figures.await_ns = (int64_t)((double)source->await_ticks * outcome->ns_per_tick);
        }
        if (hits[at] == NBP_UNKNOWN_HITS) {
            nbp_profile_note(profile, "Line %d has no count, because Python compiled it away.",
                             source->line);
        } else if (hits[at] == NBP_UNREADABLE_HITS) {
            nbp_profile_note(profile, "Some lines have no count, because their bytecode has an "
                                      "instruction that this version of nbprof does not know.");
        } else if (hits[at] < 0 && is_measured && !source->is_undercounted) {
            nbp_profile_note(profile,
                             "Some lines have no count, because a frame began or ended between two "
                             "counters, as with a suspended greenlet or a debugger's jump.");
        }
    }
    free(sums);
    free(hits);
    return ok;
}

typedef struct {
    uint64_t key;
    size_t index;
    nbp_line_row row;
} sorted_row;

static int by_key(const void *one, const void *other) {
    uint64_t first = ((const sorted_row *)one)->key, second = ((const sorted_row *)other)->key;
    return (first > second) - (first < second);
}

static uint64_t key_of(const nbp_source_row *row) {
    return nbp_map_pair(row->listing, (uint32_t)row->line);
}

static void move_links(nbp_profile *profile, const int64_t *moved_to) {
    for (const nbp_table *table = nbp_profile_tables; table->name; table++) {
        for (const nbp_field *field = table->fields; field->name; field++) {
            bool is_link = field->link && strcmp(field->link, "lines") == 0;
            for (size_t at = 0; is_link && at < nbp_table_rows(table, profile)->count; at++) {
                int64_t *link = nbp_field_number(field, nbp_table_row(table, profile, at));
                *link = *link == NBP_NONE ? NBP_NONE : moved_to[*link];
            }
        }
    }
}

bool nbp_line_rows_arrange(nbp_profile *profile, const nbp_sources *sources) {
    size_t count = profile->lines.count, in_order = 1;
    const nbp_source_row *rows = sources->rows.items;
    while (in_order < count && key_of(&rows[in_order - 1]) < key_of(&rows[in_order])) {
        in_order++;
    }
    if (in_order >= count) {
        return true;
    }
    sorted_row *sorted = calloc(count, sizeof *sorted);
    int64_t *moved_to = calloc(count, sizeof *moved_to);
    bool ok = sorted && moved_to;
    if (ok) {
        for (size_t at = 0; at < count; at++) {
            sorted[at] = (sorted_row){key_of(&rows[at]), at, profile->lines.items[at]};
        }
        qsort(sorted, count, sizeof *sorted, by_key);
        for (size_t at = 0; at < count; at++) {
            profile->lines.items[at] = sorted[at].row;
            moved_to[sorted[at].index] = (int64_t)at;
        }
        move_links(profile, moved_to);
    }
    free(sorted);
    free(moved_to);
    return ok;
}
