#include "magics/report/findings/totals.h"

typedef struct {
    int64_t self_ns, device_ns, wait_ns, launching_ns;
} sums;

static void add(sums *to, const nbp_figures *figures) {
    to->self_ns = nbp_plus(to->self_ns, figures->self_ns);
    to->device_ns = nbp_plus(to->device_ns, figures->self_device_ns);
    to->wait_ns = nbp_plus(to->wait_ns, figures->wait_ns);
    if (figures->self_device_ns > 0) {
        to->launching_ns =
            nbp_plus(to->launching_ns, nbp_minus(figures->self_ns, figures->wait_ns));
    }
}

nbp_totals nbp_total_up(const nbp_profile *profile) {
    sums lines = {0}, functions = {0};
    for (size_t at = 0; at < profile->lines.count; at++) {
        add(&lines, &profile->lines.items[at].figures);
    }
    for (size_t at = 0; at < profile->functions.count; at++) {
        add(&functions, &profile->functions.items[at].figures);
    }
    nbp_totals totals = {.profile = profile};
    for (size_t at = 0; at < profile->device_ops.count; at++) {
        totals.device_ns = nbp_plus(totals.device_ns, profile->device_ops.items[at].device_ns);
        totals.launches = nbp_plus(totals.launches, profile->device_ops.items[at].count);
    }
    totals.run_ns = nbp_minus(profile->wall_ns, profile->overhead_ns);
    totals.whole_ns = nbp_larger(totals.run_ns, nbp_larger(lines.self_ns, functions.self_ns));
    totals.device_ns =
        nbp_larger(totals.device_ns, nbp_larger(lines.device_ns, functions.device_ns));
    totals.wait_ns = nbp_larger(lines.wait_ns, functions.wait_ns);
    totals.launching_ns = nbp_larger(lines.launching_ns, functions.launching_ns);
    totals.has_device_work = totals.device_ns > 0 || totals.launches > 0;
    return totals;
}

void nbp_fill_figures(nbp_row *row, const nbp_totals *totals, const nbp_figures *figures) {
    for (nbp_figure_id id = 0; id < NBP_FIGURE_COUNT; id++) {
        if (nbp_column_of(id) != NBP_COLUMN_COUNT) {
            row->values[nbp_column_of(id)] = figures->of[id];
        }
    }
    row->values[NBP_COLUMN_SHARE] = row->values[NBP_COLUMN_BAR] = figures->self_ns;
    if (figures->self_ns <= 0) {
        row->values[NBP_COLUMN_ERROR] = NBP_NONE;
    }
    if (!totals->has_device_work) {
        row->values[NBP_COLUMN_WAIT] = row->values[NBP_COLUMN_DEVICE] = NBP_NONE;
    }
    row->values[NBP_COLUMN_DEVICE_BAR] = row->values[NBP_COLUMN_DEVICE];
    if (nbp_larger(figures->self_ns, figures->self_device_ns) > totals->whole_ns / 4) {
        row->tone = NBP_TONE_HOT;
    } else if (nbp_larger(nbp_larger(figures->self_ns, figures->total_ns), figures->device_ns) <
               totals->whole_ns / 100) {
        row->tone = NBP_TONE_COLD;
    }
}

void nbp_fill_spread(nbp_row *row, const nbp_spread *ranks) {
    row->values[NBP_COLUMN_MIN] = ranks->min_ns;
    row->values[NBP_COLUMN_MEAN] = ranks->mean_ns;
    row->values[NBP_COLUMN_MAX] = ranks->max_ns;
}
