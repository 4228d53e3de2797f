#include "tracer/recording/python/results.h"

#include "base/shortage.h"
#include "tracer/lines/line_rows.h"
#include "tracer/linux/cpu.h"
#include "tracer/recording/clock.h"
#include "tracer/recording/debug_log.h"
#include "tracer/recording/python/collectors.h"
#include "tracer/recording/python/lifecycle.h"

enum {
    /* Less is no more than a kernel's own threads can meet during a quick cell. */
    LEAST_NOTED_NS = 10000000
};

static void note_other_threads(nbp_profile *profile, const nbp_recording *recording,
                               double ns_per_tick) {
    if (nbp_cpu_thread_id() != recording->cell_thread_id) {
        return; /* stopped by another thread, which cannot tell the cell's probes from the rest */
    }
    int64_t others = recording->end.probe_ticks - recording->start_probe_ticks -
                     (recording->end.own_probe_ticks - recording->start_own_probe_ticks);
    double share = (double)others / (double)(recording->end.ticks - recording->start_ticks);
    if (share > 0.1 && (double)others * ns_per_tick > LEAST_NOTED_NS) {
        nbp_profile_note(
            profile,
            "Probes on other threads took %.0f%% of the run. For hot code, an estimate is taken "
            "off waits for the GIL and for locks. Other waits still show it; --sample adds none.",
            100 * fmin(share, 1));
    }
}

static void add_notes(nbp_profile *profile, const nbp_recording *recording, double ns_per_tick) {
    for (size_t at = 0; at < recording->notes->notes.count; at++) {
        nbp_profile_note(profile, "%s", recording->notes->notes.items[at]);
    }
    note_other_threads(profile, recording, ns_per_tick);
    if (recording->sampling.survey.jit_ticks >
        (recording->end.ticks - recording->start_ticks) / 20) {
        nbp_profile_note(profile, NBP_JIT_NOTE);
    }
    if (recording->settings.device.max_events &&
        (recording->settings.sample || !recording->sampling.callees)) {
        nbp_profile_note(profile, "The timeline has no calls: they come from the function view, "
                                  "without --sample.");
    }
}

static bool fill(nbp_profile *profile, nbp_recording *recording) {
    static const nbp_device_totals no_devices = {0};
    double ns_per_tick = nbp_ns_per_tick();
    nbp_publication publication = {.profile = profile, .devices = &no_devices};
    publication.outcome =
        (nbp_outcome){ns_per_tick, !recording->settings.sample, &publication.figures};
    double wall_ticks = (double)(recording->end.ticks - recording->start_ticks);
    profile->start_unix_ns = recording->start_unix_ns;
    profile->wall_ns = (int64_t)(wall_ticks * ns_per_tick);
    profile->views = profile->samples = 0;
    add_notes(profile, recording, ns_per_tick);
    bool ok = nbp_collectors_publish(recording, &publication) &&
              nbp_line_rows_arrange(profile, &recording->traced.sources);
    nbp_site_figures_free(&publication.figures);
    double probe_ticks = (double)(recording->end.probe_ticks - recording->start_probe_ticks +
                                  publication.extra_probe_ticks);
    profile->overhead_ns = (int64_t)(fmin(fmax(probe_ticks, 0), wall_ticks) * ns_per_tick);
    return ok && !profile->incomplete;
}

static void log_result(const nbp_profile *profile) {
    nbp_debug_log("result: %lld ns, of which probes %lld; %lld samples, %zu lines, %zu functions",
                  (long long)profile->wall_ns, (long long)profile->overhead_ns,
                  (long long)profile->samples, profile->lines.count, profile->functions.count);
    for (size_t at = 0; at < profile->notes.count; at++) {
        nbp_debug_log("note: %s", profile->notes.items[at]);
    }
}

nbp_profile *nbp_results_make(nbp_recording *recording) {
    if (recording->stage == NBP_RUNNING) {
        nbp_recording_mark_end(recording);
    }
    nbp_profile *profile = nbp_profile_new(NULL);
    bool ok = profile && fill(profile, recording);
    if (!ok) {
        nbp_profile_destroy(&profile);
        profile = nbp_profile_new(NULL);
    }
    if (!profile) {
        PyErr_NoMemory();
        return NULL;
    }
    if (!ok) {
        nbp_profile_note(profile,
                         "Memory ran out while the profile was collected, so it is empty.");
    } else if (nbp_shortage_count() != recording->start_shortages) {
        nbp_profile_note(profile,
                         "Memory ran out, so some counts and times are missing or too low.");
    }
    log_result(profile);
    return profile;
}
