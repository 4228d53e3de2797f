#include "tracer/sampling/shares.h"

#include "base/keyed.h"

#include <stdlib.h>

void nbp_shares_add(nbp_shares *shares, nbp_stratum stratum, uint32_t bucket, int64_t weight) {
    nbp_share *share = nbp_keyed_item(&shares->seen, &shares->index, nbp_map_pair(stratum, bucket));
    if (!share) {
        return;
    }
    share->stratum = stratum;
    share->bucket = bucket;
    share->weight += (double)weight;
    share->squared_weights += (double)weight * (double)weight;
    shares->samples++;
}

nbp_estimate *nbp_shares_split(const nbp_shares *shares, const int64_t *ticks, size_t buckets) {
    nbp_estimate *estimates = calloc(buckets, sizeof *estimates);
    double *weights = calloc(buckets * 2, sizeof *weights);
    if (!estimates || !weights) {
        free(estimates);
        free(weights);
        return NULL;
    }
    for (size_t at = 0; at < shares->seen.count; at++) {
        const nbp_share *share = &shares->seen.items[at];
        weights[share->stratum] += share->bucket == NBP_IN_PROBE ? 0 : share->weight;
    }
    for (size_t stratum = 0; stratum < buckets * 2; stratum++) {
        if (weights[stratum] == 0) {
            double length = (double)ticks[stratum];
            estimates[stratum / 2].ticks += length;
            estimates[stratum / 2].variance += stratum % 2 ? length * length : 0;
        }
    }
    for (size_t at = 0; at < shares->seen.count; at++) {
        const nbp_share *share = &shares->seen.items[at];
        if (share->bucket != NBP_IN_PROBE && share->weight > 0) {
            double scale = (double)ticks[share->stratum] / weights[share->stratum];
            bool is_exact = share->stratum % 2 == 0 && share->weight == weights[share->stratum] &&
                            share->bucket == share->stratum / 2;
            estimates[share->bucket].ticks += scale * share->weight;
            /* The number of samples in a bucket is taken to be Poisson. */
            estimates[share->bucket].variance +=
                is_exact ? 0 : scale * scale * share->squared_weights;
        }
    }
    free(weights);
    return estimates;
}

double nbp_shares_mean_weight(const nbp_shares *shares) {
    double weight = 0;
    for (size_t at = 0; at < shares->seen.count; at++) {
        weight += shares->seen.items[at].weight;
    }
    return shares->samples ? weight / (double)shares->samples : 0;
}

void nbp_shares_free(nbp_shares *shares) {
    nbp_array_free(&shares->seen);
    nbp_map_free(&shares->index);
}
