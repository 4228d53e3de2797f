#include "magics/report/views/totals.h"

#include "magics/report/format/locations.h"

static void add_device_figures(nbp_figures *sum, const nbp_figures *figures) {
    sum->self_device_ns = nbp_plus(sum->self_device_ns, figures->self_device_ns);
    sum->wait_ns = nbp_plus(sum->wait_ns, figures->wait_ns);
}

nbp_device_totals nbp_device_totals_of(const nbp_profile *profile) {
    nbp_figures lines = {0}, functions = {0};
    for (size_t at = 0; at < profile->lines.count; at++) {
        add_device_figures(&lines, &profile->lines.items[at].figures);
    }
    for (size_t at = 0; at < profile->functions.count; at++) {
        add_device_figures(&functions, &profile->functions.items[at].figures);
    }
    nbp_device_totals sum = {.wait_ns = nbp_larger(lines.wait_ns, functions.wait_ns)};
    for (size_t at = 0; at < profile->device_ops.count; at++) {
        sum.device_ns = nbp_plus(sum.device_ns, profile->device_ops.items[at].device_ns);
        sum.has_work |= profile->device_ops.items[at].count > 0;
    }
    sum.device_ns =
        nbp_larger(sum.device_ns, nbp_larger(lines.self_device_ns, functions.self_device_ns));
    sum.has_work |= sum.device_ns > 0;
    return sum;
}

bool nbp_total_up(nbp_totals *totals, const nbp_profile *profile) {
    totals->profile = profile;
    totals->run_ns = nbp_run_ns(profile);
    totals->whole_ns = nbp_plus(totals->run_ns, nbp_notable_output_ns(profile));
    totals->recorded_ns = nbp_is_notebook(profile) ? totals->whole_ns : totals->run_ns;
    nbp_device_totals device = nbp_device_totals_of(profile);
    totals->device_ns = device.device_ns;
    totals->has_device_work = device.has_work;
    return nbp_findings_build(&totals->findings, profile) &&
           nbp_elapsed_build(&totals->elapsed, profile, totals->findings.follows_lines) &&
           nbp_busy_calls_build(&totals->calls, profile);
}

void nbp_totals_free(nbp_totals *totals) {
    nbp_findings_free(&totals->findings);
    nbp_elapsed_free(&totals->elapsed);
    nbp_busy_calls_free(&totals->calls);
}
