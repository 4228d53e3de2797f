#include "tracer/causes/python/so_far.h"

#include "tracer/causes/cause_rows.h"
#include "tracer/recording/clock.h"

nbp_profile *nbp_causes_so_far(const nbp_recording *recording, int64_t views) {
    nbp_profile *profile = recording->has_sampled_stacks ? nbp_profile_new(NULL) : NULL;
    if (!profile) {
        return NULL;
    }
    nbp_arena copies = {0};
    nbp_cause_tracer causes;
    nbp_chains_snapshot copy;
    nbp_threads_lock();
    bool ok = nbp_cause_tracer_copy(&recording->sampling.causes, &causes, &copies) &&
              nbp_chains_copy(&recording->chains, &copy, &copies);
    nbp_threads_unlock();

    nbp_site_figures figures = {0};
    nbp_outcome outcome = {.ns_per_tick = nbp_ns_per_tick(), .figures = &figures};
    profile->views = views;
    profile->start_unix_ns = recording->start_unix_ns;
    profile->wall_ns = nbp_monotonic_ns() - recording->start_ns;
    profile->samples = (int64_t)causes.samples;
    ok = ok &&
         nbp_cause_figures_add(&figures, &causes, outcome.ns_per_tick,
                               recording->sampling.survey.can_read_status) &&
         nbp_cause_rows_fill(profile, &causes, &copy.chains, &outcome);
    nbp_site_figures_free(&figures);
    nbp_arena_free(&copies);
    if (!ok || profile->incomplete) {
        nbp_profile_destroy(&profile);
    }
    return profile;
}
