/* The function view as a collector. Its state is the recording itself, whose sites need the calls.
 */
#include "tracer/recording/python/collector.h"

#include "tracer/calls/call_rows.h"
#include "tracer/profile/figures.h"

static nbp_collector_need need(const nbp_recording_settings *settings) {
    return nbp_view_need(settings->calls, settings);
}

static void *open_calls(nbp_recording *recording) {
    if (!recording->settings.sample && !nbp_probes_open_calls()) {
        return NULL;
    }
    if (!recording->settings.sample) {
        nbp_probes_reach_greenlets();
    }
    nbp_callees *callees = recording->sampling.callees = recording->callees;
    callees->cell_thread_id = recording->cell_thread_id;
    callees->tracer.most_spans = (size_t)recording->settings.device.max_events;
    callees->tracer.budget = recording->budget;
    nbp_call_tracer_set_costs(&callees->tracer, &recording->costs.calls);
    return recording;
}

static void start(void *state) {
    nbp_recording *recording = state;
    if (!recording->settings.sample) {
        nbp_callees_enter_running(recording->callees, recording->sampling.reader.outermost);
        nbp_probed_calls = recording->callees;
    }
}

static void stop(void *state, int64_t now_ticks) {
    nbp_recording *recording = state;
    if (!recording->settings.sample) {
        nbp_probed_calls = NULL;
        nbp_callees_stop(recording->callees, now_ticks);
    }
}

static void close_calls(void *state) {
    if (!((nbp_recording *)state)->settings.sample) {
        nbp_probes_close_calls();
    }
}

static void note_compiled_functions(nbp_profile *profile) {
    if (!NBP_HAS_MONITORING && PyDict_GetItemString(PyImport_GetModuleDict(), "numba")) {
        nbp_profile_note(profile, "Python 3.11 reports no calls of functions that numba compiled. "
                                  "Their time is in the rows of their callers.");
    }
}

static bool add_rows(const nbp_recording *recording, const nbp_call_tracer *tracer,
                     nbp_publication *publication) {
    nbp_profile *profile = publication->profile;
    profile->views |= NBP_VIEW_FUNCTIONS;
    profile->samples = nbp_larger(profile->samples, tracer->shares.samples);
    note_compiled_functions(profile);
    return nbp_call_rows_fill(profile, tracer, &publication->outcome) &&
           nbp_call_rows_fill_events(profile, tracer, recording->start_ticks,
                                     recording->cell_thread_id, publication->outcome.ns_per_tick);
}

static bool snapshot(void *state, nbp_publication *publication) {
    nbp_recording *recording = state;
    nbp_call_tracer *tracer = &recording->callees->tracer, copy;
    if (!recording->settings.sample) {
        nbp_call_tracer_catch_up(tracer, recording->end.ticks);
        nbp_shortcuts_settle(&recording->callees->shortcuts, tracer);
    }
    nbp_arena arena = {0};
    bool ok =
        nbp_call_tracer_copy(tracer, &copy, &arena) && add_rows(recording, &copy, publication);
    nbp_arena_free(&arena);
    return ok;
}

static bool publish(void *state, nbp_publication *publication) {
    nbp_recording *recording = state;
    return add_rows(recording, &recording->callees->tracer, publication);
}

static void after_fork(void) {
    nbp_probed_calls = NULL;
}

const nbp_collector nbp_calls_collector = {
    .name = "calls",
    .taken_note = "No functions were recorded, because another function profile was running.",
    .need = need,
    .open = open_calls,
    .start = start,
    .stop = stop,
    .close = close_calls,
    .snapshot = snapshot,
    .publish = publish,
    .after_fork = after_fork,
};
