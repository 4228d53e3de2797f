/* Splits measured stretches of time among the buckets that the sampler saw in them.
 *
 * A thread's time is cut into stretches at its timed probes, and the stretches are summed by the
 * bucket at which they began: a stratum. The length of a stratum is exact. Samples only say how it
 * divides, so an estimate never exceeds the time that passed, and its error stays inside its
 * stratum. A stratum with no sample stays with its own bucket.
 *
 * A bucket is a number: a chain of lines or a call path. One thread at a time; no GIL. */
#ifndef NBP_TRACER_SAMPLING_SHARES_H
#define NBP_TRACER_SAMPLING_SHARES_H

#include "base/array.h"
#include "base/map.h"

/* In place of a bucket: the sample fell inside a probe. */
#define NBP_IN_PROBE UINT32_MAX

/* A bucket, and whether hot code runs in the stretches that begin there. */
typedef uint32_t nbp_stratum;

static inline nbp_stratum nbp_stratum_of(uint32_t bucket, bool is_hot) {
    return bucket * 2 + is_hot;
}

typedef struct {
    nbp_stratum stratum;
    uint32_t bucket;
    double weight, squared_weights;
} nbp_share;

typedef struct {
    NBP_ARRAY(nbp_share) seen;
    nbp_map index; /* from (stratum, bucket) to the position in `seen`, plus one */
    int64_t samples;
} nbp_shares;

/* The time of one bucket. */
typedef struct {
    double ticks, variance;
} nbp_estimate;

static inline void nbp_shares_use_arena(nbp_shares *shares, nbp_arena *arena) {
    shares->seen.arena = shares->index.arena = arena;
}

/* A sample that finds no memory is left out, which only widens the error. */
void nbp_shares_add(nbp_shares *shares, nbp_stratum stratum, uint32_t bucket, int64_t weight);

/* `ticks` has two strata for each of `buckets`. The caller frees the result, which has one estimate
 * for each bucket. NULL when memory runs out. */
nbp_estimate *nbp_shares_split(const nbp_shares *shares, const int64_t *ticks, size_t buckets);

/* The time that one sample stands for, on average. 0 without samples. */
double nbp_shares_mean_weight(const nbp_shares *shares);

void nbp_shares_free(nbp_shares *shares);

#endif
