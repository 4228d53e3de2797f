#include "tracer/lines/line_rows.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    nbp_tally self, total;
} line_sums;

static bool sum_chains(line_sums *sums, const nbp_line_tracer *tracer, const nbp_outcome *outcome) {
    const nbp_chains *chains = tracer->chains;
    nbp_tally *tallies = nbp_tally_buckets(&tracer->shares, chains->ticks.items, chains->all.count,
                                           nbp_site_chain, outcome);
    if (!tallies) {
        return false;
    }
    for (size_t at = 1; at < chains->all.count; at++) {
        /* The probes' estimated cost can exceed what a very short line took. */
        tallies[at].host_ns = fmax(tallies[at].host_ns, 0);
        nbp_tally_add(&sums[chains->all.items[at].inner_row].self, &tallies[at]);
    }
    /* A line is on the chain that ends in it and on all longer ones, which come later. */
    for (size_t at = chains->all.count - 1; at > 0; at--) {
        const nbp_chain *chain = &chains->all.items[at];
        nbp_tally_add(&sums[chain->outer_row].total, &tallies[at]);
        nbp_tally_add(&tallies[chain->shorter], &tallies[at]);
    }
    free(tallies);
    return true;
}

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
    line_sums *sums = calloc(sources->rows.count + 1, sizeof *sums);
    int64_t *hits = calloc(sources->rows.count + 1, sizeof *hits);
    bool ok = sums && hits && sum_chains(sums, tracer, outcome) && count_hits(hits, sources);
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
