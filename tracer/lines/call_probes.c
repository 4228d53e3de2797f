#include "tracer/lines/call_probes.h"

#include "base/shortage.h"

#include <math.h>
#include <stdlib.h>

void nbp_row_ticks_add(nbp_row_ticks *all, uint32_t row, int64_t ticks) {
    while (row != NBP_NOWHERE && all->count <= row && nbp_array_push(all)) {
    }
    if (row < all->count) {
        all->items[row] += ticks;
    }
}

static uint32_t row_of(const nbp_share *share, const nbp_chains *chains) {
    return share->bucket == NBP_IN_PROBE ? NBP_NOWHERE : chains->all.items[share->bucket].inner_row;
}

/* The squared weights stay, since the error is that of all the samples. */
void nbp_call_probes_take_off(const nbp_row_ticks *probes, nbp_shares *shares,
                              const nbp_chains *chains) {
    /* By chance a row may have fewer samples than its probes cost. It did take some time. */
    const double least_part = 0.1;
    double *weights = probes->count ? nbp_allocated(calloc(probes->count, sizeof *weights)) : NULL;
    if (!weights) {
        return;
    }
    for (size_t at = 0; at < shares->seen.count; at++) {
        uint32_t row = row_of(&shares->seen.items[at], chains);
        if (row < probes->count) {
            weights[row] += shares->seen.items[at].weight;
        }
    }
    for (size_t at = 0; at < shares->seen.count; at++) {
        uint32_t row = row_of(&shares->seen.items[at], chains);
        if (row < probes->count && weights[row] > 0) {
            int64_t unseen_ticks =
                probes->items[row] - chains->sources->rows.items[row].in_callback_ticks;
            shares->seen.items[at].weight *=
                fmin(fmax(1 - (double)unseen_ticks / weights[row], least_part), 1);
        }
    }
    free(weights);
}
