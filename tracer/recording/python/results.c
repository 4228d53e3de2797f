#include "tracer/recording/python/results.h"

#include "base/shortage.h"
#include "tracer/calls/call_rows.h"
#include "tracer/device/device_figures.h"
#include "tracer/lines/line_rows.h"
#include "tracer/linux/children.h"
#include "tracer/recording/clock.h"
#include "tracer/recording/python/sites.h"

static bool fill_rows(nbp_recording *recording, const nbp_outcome *outcome,
                      const nbp_device_totals *devices) {
    nbp_profile *profile = recording->profile;
    const nbp_call_tracer *calls = &recording->callees->tracer;
    profile->views = (recording->settings.lines ? NBP_VIEW_LINES : 0) |
                     (recording->settings.calls ? NBP_VIEW_FUNCTIONS : 0);
    profile->samples = recording->lines.shares.samples > calls->shares.samples
                           ? recording->lines.shares.samples
                           : calls->shares.samples;
    if (recording->chains.is_full) {
        nbp_profile_note(profile,
                         "The lines called each other in too many ways to follow them all, "
                         "so some lines' totals are too low.");
    }
    if (recording->settings.device.max_events &&
        (recording->settings.sample || !recording->settings.calls)) {
        nbp_profile_note(profile, "The timeline has no calls: they come from the function view, "
                                  "without --sample.");
    }
    return (!recording->settings.lines ||
            nbp_line_rows_fill(profile, &recording->lines, outcome)) &&
           (!recording->settings.calls || nbp_call_rows_fill(profile, calls, outcome)) &&
           nbp_call_rows_fill_events(profile, calls, recording->start_ticks,
                                     recording->cell_thread_id, outcome->ns_per_tick) &&
           nbp_sites_settle(recording, devices) && !profile->incomplete;
}

static void note_other_threads(nbp_recording *recording, double ns_per_tick) {
    int64_t others =
        recording->stop_probe_ticks - recording->start_probe_ticks - recording->own_probe_ticks;
    double share = (double)others / (double)(recording->stop_ticks - recording->start_ticks);
    if (share > 0.1 && (double)others * ns_per_tick > 1e6) {
        nbp_profile_note(
            recording->profile,
            "Probes on other threads took %.0f%% of the run. For hot code, an estimate is taken "
            "off waits for the GIL and for locks. Other waits still show it; --sample adds none.",
            100 * fmin(share, 1));
    }
}

nbp_profile *nbp_results_take(nbp_recording *recording) {
    static const nbp_device_totals no_devices = {0};
    const nbp_device_totals *devices = &no_devices;
    nbp_site_figures figures = {0};
    nbp_outcome outcome = {nbp_ns_per_tick(), !recording->settings.sample, &figures};
    nbp_profile *profile = recording->profile;
    int64_t wall_ticks = recording->stop_ticks - recording->start_ticks;
    int64_t probe_ticks = recording->stop_probe_ticks - recording->start_probe_ticks +
                          recording->lines.correction_ticks;
    profile->wall_ns = (int64_t)((double)wall_ticks * outcome.ns_per_tick);
    profile->overhead_ns =
        (int64_t)(fmin(fmax((double)probe_ticks, 0), (double)wall_ticks) * outcome.ns_per_tick);
    note_other_threads(recording, outcome.ns_per_tick);
    if (nbp_children_activity() != recording->start_children) {
        nbp_profile_note(profile, "Child processes ran, and were not measured: what they did shows "
                                  "only as time spent waiting for them.");
    }
    if (recording->devices) {
        Py_BEGIN_ALLOW_THREADS
        devices = nbp_devices_stop(recording->devices, recording->start_ns, profile);
        Py_END_ALLOW_THREADS
    }
    bool ok = nbp_device_figures_add(&figures, devices) && fill_rows(recording, &outcome, devices);
    nbp_site_figures_free(&figures);
    recording->profile = NULL;
    if (!ok) {
        nbp_profile_destroy(&profile);
        profile = nbp_profile_new(NULL);
    }
    if (!profile) {
        PyErr_NoMemory();
    } else if (!ok) {
        nbp_profile_note(profile,
                         "Memory ran out while the profile was collected, so it is empty.");
    } else if (nbp_shortage_count() != recording->start_shortages) {
        nbp_profile_note(profile,
                         "Memory ran out, so some counts and times are missing or too low.");
    }
    return profile;
}
