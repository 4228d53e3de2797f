/* What must hold for any log of workers. */
#ifndef NBP_TESTS_FUZZ_WORKER_PROFILE_H
#define NBP_TESTS_FUZZ_WORKER_PROFILE_H

#include "magics/report/report.h"
#include "tests/fuzz/target.h"
#include "tracer/profile/file.h"
#include "tracer/workers/worker_calls.h"
#include "tracer/workers/worker_moments.h"

/* Its rows make a profile that can be drawn, saved and opened again. */
static inline void require_sound_profile(const nbp_worker_log *log) {
    nbp_profile *profile = nbp_profile_new(NULL);
    const nbp_plan **plans = (const nbp_plan **)calloc(log->codes.count + 1, sizeof *plans);
    nbp_moment_row *wait = nbp_profile_add(profile, moments);
    wait->cause = nbp_profile_keep(profile, "workers");
    wait->ns = wait->samples = profile->wall_ns = 1000000000;
    profile->views = NBP_VIEW_FUNCTIONS;
    nbp_moment_sum sum = {.cause = NBP_MOMENT_WORKERS, .workers.activity = NBP_WORKERS_REMOTE};
    static const nbp_sources no_sources;
    nbp_worker_results results = {.log = log, .sources = &no_sources, .plans = plans};
    REQUIRE(nbp_worker_rows_add_processes(profile, log) &&
            nbp_worker_rows_add_lines(profile, &results) &&
            nbp_worker_moments_fill(profile, &results, &sum, 1) &&
            nbp_worker_calls_add_paths(profile, &results) &&
            nbp_worker_calls_add_events(profile, &results));
    nbp_text saved = {0}, report = {0};
    nbp_report_request request = NBP_DEFAULT_REQUEST;
    request.format = NBP_FORMAT_TEXT;
    request.in_colour = false;
    nbp_render_profile(profile, &request, &report);
    REQUIRE(!report.failed && !strchr(report.bytes, '\033'));
    REQUIRE(nbp_profile_write(profile, &saved, NULL));
    nbp_error error = {0};
    nbp_profile *again = nbp_profile_read(saved.bytes, saved.size_bytes, &error);
    fputs(error.message, stderr);
    REQUIRE(again);
    nbp_profile_destroy(&again);
    nbp_profile_destroy(&profile);
    nbp_text_free(&saved);
    nbp_text_free(&report);
    free((void *)plans);
}

#endif
