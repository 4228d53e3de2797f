#include "tracer/lines/line_rows.h"

#include "tracer/lines/line_sums.h"

#include <stdlib.h>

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
            /* Below zero only when a debugger has moved a frame to another line. */
            row->hits = hits[at] > 0 ? hits[at] : 0;
            row->figures.await_ns = (int64_t)((double)source->await_ticks * outcome->ns_per_tick);
        }
        if (hits[at] == NBP_UNKNOWN_HITS) {
            row->hits = NBP_NONE;
            nbp_profile_note(profile, "Line %d has no count, because Python compiled it away.",
                             source->line);
        }
    }
    free(sums);
    free(hits);
    return ok;
}
