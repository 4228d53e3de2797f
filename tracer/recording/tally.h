/* The figures of each bucket, on their way into a profile's rows. No GIL. */
#ifndef NBP_TRACER_RECORDING_TALLY_H
#define NBP_TRACER_RECORDING_TALLY_H

#include "tracer/recording/site_figures.h"
#include "tracer/sampling/shares.h"

/* How a recording was made, as far as its rows need to know. */
typedef struct {
    double ns_per_tick;
    bool has_counts; /* false under --sample */
    const nbp_site_figures *figures;
} nbp_outcome;

typedef struct {
    double host_ns, variance; /* estimates, which are rounded only in a row */
    nbp_figures collected;    /* from nbp_site_figures */
} nbp_tally;

/* One tally for each of `buckets`; `bucket_of` finds the bucket in a site. The caller frees the
 * result. NULL when memory runs out. */
nbp_tally *nbp_tally_buckets(const nbp_shares *shares, const int64_t *ticks, size_t buckets,
                             uint32_t (*bucket_of)(nbp_site site), const nbp_outcome *outcome);

void nbp_tally_add(nbp_tally *sum, const nbp_tally *more);

/* A row's figures from its own tally and the one with all that it called. `least_error_ns` is for a
 * row that was sampled, and may have had no sample. */
nbp_figures nbp_tally_figures(const nbp_tally *self, const nbp_tally *total, double least_error_ns,
                              const nbp_outcome *outcome);

#endif
