#include "tracer/recording/tally.h"

#include <math.h>
#include <stdlib.h>

nbp_tally *nbp_tally_buckets(const nbp_shares *shares, const int64_t *ticks, size_t buckets,
                             uint32_t (*bucket_of)(nbp_site site), const nbp_outcome *outcome) {
    nbp_estimate *estimates = nbp_shares_split(shares, ticks, buckets);
    nbp_tally *tallies = estimates ? calloc(buckets, sizeof *tallies) : NULL;
    if (tallies) {
        double scale = outcome->ns_per_tick;
        for (size_t at = 0; at < buckets; at++) {
            tallies[at].host_ns = estimates[at].ticks * scale;
            tallies[at].variance = estimates[at].variance * scale * scale;
        }
        for (size_t at = 0; at < outcome->figures->values.count; at++) {
            const nbp_site_value *given = &outcome->figures->values.items[at];
            int64_t *sum = &tallies[bucket_of(given->site)].collected.of[given->figure];
            *sum = nbp_combine(nbp_figure_table[given->figure].rule, *sum, given->value);
        }
    }
    free(estimates);
    return tallies;
}

void nbp_tally_add(nbp_tally *sum, const nbp_tally *more) {
    sum->host_ns += more->host_ns;
    sum->variance += more->variance;
    nbp_figures_add(&sum->collected, &more->collected);
}

static int64_t scaled(int64_t sampled_ns, const nbp_tally *self) {
    if (!self->collected.sampled_ns) {
        return self->host_ns < 1 ? 0 : NBP_NONE;
    }
    return (int64_t)((double)sampled_ns / (double)self->collected.sampled_ns * self->host_ns);
}

/* A driver may spin while it waits, which the sampler takes for computing. */
static void count_device_waits_as_blocked(nbp_figures *figures) {
    if (figures->blocked_ns != NBP_NONE && figures->wait_ns > figures->blocked_ns) {
        figures->blocked_ns = figures->wait_ns;
        int64_t rest_ns = figures->self_ns - figures->blocked_ns;
        figures->cpu_ns = figures->cpu_ns < rest_ns ? figures->cpu_ns : rest_ns;
        figures->gc_ns = figures->gc_ns < figures->cpu_ns ? figures->gc_ns : figures->cpu_ns;
        rest_ns -= figures->cpu_ns;
        figures->gil_ns = figures->gil_ns < rest_ns ? figures->gil_ns : rest_ns;
    }
}

nbp_figures nbp_tally_figures(const nbp_tally *self, const nbp_tally *total, double least_error_ns,
                              const nbp_outcome *outcome) {
    nbp_figures figures = nbp_no_figures();
    figures.self_ns = (int64_t)self->host_ns;
    figures.total_ns = (int64_t)total->host_ns;
    figures.error_ns = (int64_t)fmax(sqrt(self->variance), least_error_ns);
    for (nbp_figure_id id = 0; id < NBP_FIGURE_COUNT; id++) {
        nbp_figure_scope scope = nbp_figure_table[id].scope;
        int64_t value = (scope == NBP_SCOPE_TOTAL ? total : self)->collected.of[id];
        if (outcome->figures->is_measured[id]) {
            figures.of[id] = scope == NBP_SCOPE_SAMPLED ? scaled(value, self)
                             : scope == NBP_SCOPE_PART && value > figures.self_ns ? figures.self_ns
                                                                                  : value;
        }
    }
    count_device_waits_as_blocked(&figures);
    /* It is on CLOCK_MONOTONIC, which runs a little apart from the samples' ticks. */
    if (figures.device_idle_ns > figures.self_ns) {
        figures.device_idle_ns = figures.self_ns;
    }
    return figures;
}
