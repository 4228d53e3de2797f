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
        const nbp_device_totals *devices = outcome->devices;
        for (size_t at = 0; at < devices->work.count; at++) {
            const nbp_device_work *work = &devices->work.items[at];
            tallies[bucket_of(work->site)].device_ns += work->device_ns;
        }
        for (size_t at = 0; at < devices->waits.count; at++) {
            const nbp_device_wait *wait = &devices->waits.items[at];
            tallies[bucket_of(wait->site)].wait_ns += wait->wait_ns;
        }
    }
    free(estimates);
    return tallies;
}

void nbp_tally_add(nbp_tally *sum, const nbp_tally *more) {
    sum->host_ns += more->host_ns;
    sum->variance += more->variance;
    sum->device_ns += more->device_ns;
    sum->wait_ns += more->wait_ns;
}

nbp_times nbp_tally_times(const nbp_tally *self, const nbp_tally *total, double least_error_ns,
                          const nbp_outcome *outcome) {
    nbp_times times = {
        .self_ns = (int64_t)self->host_ns,
        .total_ns = (int64_t)total->host_ns,
        .device_ns = NBP_NONE,
        .self_device_ns = NBP_NONE,
        .wait_ns = NBP_NONE,
        .error_ns = (int64_t)fmax(sqrt(self->variance), least_error_ns),
    };
    if (outcome->devices->measured) {
        times.device_ns = total->device_ns;
        times.self_device_ns = self->device_ns;
        times.wait_ns = self->wait_ns < times.self_ns ? self->wait_ns : times.self_ns;
    }
    return times;
}
