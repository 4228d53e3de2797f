#include "tracer/recording/python/lifecycle.h"

#include "base/shortage.h"
#include "tracer/cpython/exclusion.h"
#include "tracer/linux/cpu.h"
#include "tracer/recording/clock.h"
#include "tracer/recording/debug_log.h"
#include "tracer/recording/python/collectors.h"
#include "tracer/recording/python/samplers.h"

enum {
    CALIBRATION_POLL_US = 500
};

static nbp_recording *all_recordings;
static nbp_costs costs;
static uint64_t calibrating_state_id; /* of the thread that is calibrating, or 0 */

/* At first, and again after each recording with hot code, where the costs matter. */
static bool needs_calibration = true;

static bool keep(nbp_recording *recording, const char **string) {
    return !*string || (*string = nbp_names_keep(&recording->notes->names, *string));
}

static bool make_tables(nbp_recording *recording) {
    nbp_arena *arena = recording->track_names.by_hash.arena = &recording->arena;
    bool is_sampled = recording->settings.sample;
    nbp_sources_use_arena(&recording->traced.sources, arena);
    nbp_sampling_init(&recording->sampling, &recording->chains, &recording->origins, arena);
    recording->traced.kind =
        recording->settings.lines && !is_sampled ? NBP_PROBED_PLAN : NBP_PLAN_ROWS;
    recording->callees =
        nbp_callees_new(&recording->traced.sources, &recording->origins, is_sampled ? arena : NULL);
    if (recording->callees) {
        nbp_shares_use_arena(&recording->callees->tracer.shares, arena);
    }
    return recording->callees && nbp_chains_init(&recording->chains, &recording->traced.sources);
}

/* Probes need the GIL, so the sampler is all there is. */
static void do_without_gil(nbp_recording *recording) {
    nbp_recording_settings *settings = &recording->settings;
    if (recording->cannot_peek) {
        settings->lines = settings->calls = false;
        nbp_profile_note(recording->notes,
                         "No lines or functions were recorded: without the GIL that takes the "
                         "sampler, and this system forbids its process_vm_readv.");
    } else if (!settings->sample) {
        nbp_profile_note(recording->notes,
                         "This Python runs without the GIL, so there are no counts, and all times "
                         "are sampled, as under --sample. PYTHON_GIL=1 gives counts.");
    }
    settings->sample = !recording->cannot_peek;
}

static void check_the_system(nbp_recording *recording) {
    nbp_error error = {0};
    if (!nbp_debug_log_configure(&error)) {
        nbp_profile_note(recording->notes, "%s.", error.message);
    }
    recording->cannot_peek = !nbp_peek_is_allowed();
    if (!nbp_has_gil()) {
        do_without_gil(recording);
    }
    recording->cannot_sample = recording->settings.sample && recording->cannot_peek;
    if (recording->cannot_sample) {
        recording->settings.sample = false;
        nbp_profile_note(recording->notes,
                         "This system forbids process_vm_readv, which the sampler needs, so timed "
                         "probes were used instead. They slow the code down.");
    }
}

nbp_recording *nbp_recording_new(const nbp_recording_settings *settings) {
    nbp_recording *recording = calloc(1, sizeof *recording);
    if (!recording) {
        PyErr_NoMemory();
        return NULL;
    }
    recording->settings = *settings;
    Py_INCREF(settings->adapters);
    recording->next = all_recordings;
    all_recordings = recording;
    recording->start_shortages = nbp_shortage_count();
    if ((recording->notes = nbp_profile_new(NULL))) {
        check_the_system(recording);
    }
    if (!recording->notes || !make_tables(recording) ||
        !keep(recording, &recording->settings.device.device) ||
        !keep(recording, &recording->settings.device.cupti_path)) {
        nbp_recording_destroy(&recording);
        PyErr_NoMemory();
    }
    return recording;
}

/* For nbp_budget. Most cells have no hot code. */
static bool on_hot_code(void *recording) {
    needs_calibration = true;
    return nbp_samplers_start_for_hot_code(recording);
}

/* Calibration runs Python under both views, so other threads run meanwhile. One that starts a
 * recording waits here. Inside a debugger or another recording, the loops would measure that. */
static bool calibrate(void) {
    const PyThreadState *state = PyThreadState_Get();
    while (calibrating_state_id && calibrating_state_id != state->id) {
        Py_BEGIN_ALLOW_THREADS
        usleep(CALIBRATION_POLL_US);
        Py_END_ALLOW_THREADS
    }
    bool ok = true;
    const void *owner = &ok; /* not that of a call which a signal handler has interrupted */
    if (needs_calibration && !state->tracing && nbp_collector_claim(&nbp_lines_collector, owner) &&
        nbp_collector_claim(&nbp_calls_collector, owner)) {
        calibrating_state_id = state->id;
        ok = nbp_calibrate(&costs);
        needs_calibration = !ok;
        calibrating_state_id = 0;
    }
    nbp_collectors_release(owner);
    return ok;
}

static void prepare(nbp_recording *recording, PyObject *outermost) {
    PyThreadState *state = PyThreadState_Get();
    recording->cell_state = state;
    recording->cell_thread_id = nbp_cpu_thread_id();
    recording->costs = costs;
    recording->budget = (nbp_budget){.limit_ticks = (int64_t)(NBP_BUDGET_NS / nbp_ns_per_tick()),
                                     .refilled_ticks = nbp_ticks(),
                                     .start_sampling = on_hot_code,
                                     .context = recording};
    recording->sampling.reader.outermost = outermost;
    if (!recording->settings.sample && state->tracing) {
        nbp_profile_note(recording->notes, "Python reports no events for code that is run from a "
                                           "debugger's prompt, so this thread was not recorded.");
    }
}

static void log_start(const nbp_recording *recording) {
    const nbp_recording_settings *settings = &recording->settings;
    nbp_debug_log("start: Python " PY_VERSION ", lines %d, calls %d, sample %d, interval %lld ns, "
                  "device %s, %zu traced code objects",
                  settings->lines, settings->calls, settings->sample,
                  (long long)settings->sample_interval_ns, settings->device.device,
                  recording->traced.codes.count);
    nbp_debug_log("clock: %s, %.4f ns a tick; a line's probe costs %lld ticks, and a call's %lld",
                  nbp_clock_is_tsc ? "TSC" : "CLOCK_MONOTONIC", nbp_ns_per_tick(),
                  (long long)costs.lines.probe_ticks,
                  (long long)nbp_call_probe_ticks(&costs.calls, NBP_ENTRY_CALL));
    nbp_debug_log("events: a native call costs %lld ticks; a gap is %.1f, an empty one %.1f, a "
                  "callback %.1f and the clock %.1f",
                  (long long)nbp_call_probe_ticks(&costs.calls, NBP_ENTRY_NATIVE),
                  costs.calls.gap_ticks, costs.calls.empty_gap_ticks, costs.calls.callback_ticks,
                  costs.calls.clock_ticks);
}

static int64_t own_probe_ticks(void) {
    return nbp_this_thread ? nbp_thread_own_probe_ticks(nbp_this_thread) : 0;
}

static bool begin(nbp_recording *recording) {
    nbp_sampling_begin(&recording->sampling, !recording->settings.sample);
    recording->start_probe_ticks = nbp_threads_probe_ticks();
    recording->start_own_probe_ticks = own_probe_ticks();
    recording->start_unix_ns = nbp_unix_ns();
    recording->start_ns = nbp_monotonic_ns();
    recording->start_ticks = nbp_ticks();
    recording->stage = NBP_RUNNING;
    nbp_collectors_start(recording);
    return nbp_samplers_start(recording);
}

bool nbp_recording_start(nbp_recording *recording, PyObject *outermost) {
    bool ok = recording->settings.sample || !nbp_has_gil() || calibrate();
    if (ok) {
        prepare(recording, outermost);
        log_start(recording);
        ok = nbp_collectors_open(recording) && begin(recording);
    }
    if (!ok) {
        nbp_recording_abandon(recording);
    }
    return ok;
}

bool nbp_recording_stand_by(nbp_recording *recording) {
    prepare(recording, NULL);
    if (!nbp_collectors_open(recording)) {
        nbp_recording_abandon(recording);
        return false;
    }
    nbp_sampling_begin(&recording->sampling, false);
    return true;
}

void nbp_recording_start_late(nbp_recording *recording, int64_t start_ns, int64_t cpu_ns) {
    double ns_per_tick = nbp_ns_per_tick();
    int64_t late_ns = nbp_monotonic_ns() - start_ns;
    recording->start_ticks = nbp_ticks() - (int64_t)((double)late_ns / ns_per_tick);
    recording->start_unix_ns = nbp_unix_ns() - late_ns;
    recording->start_ns = recording->sampling.credited_ns = recording->sampling.latest_ns =
        start_ns;
    recording->sampling.cpu_ns = cpu_ns;
    recording->start_shortages = nbp_shortage_count();
    recording->has_sampled_stacks = true;
    recording->stage = NBP_RUNNING;
    nbp_collectors_start(recording);
}

void nbp_recording_mark_end(nbp_recording *recording) {
    recording->end.ticks = nbp_ticks();
    recording->end.probe_ticks = nbp_threads_probe_ticks();
    recording->end.own_probe_ticks = own_probe_ticks();
}

static void end(nbp_recording *recording, nbp_recording_stage stage) {
    if (recording->on_end) {
        recording->on_end(recording->end_context);
    }
    if (recording->stage == NBP_RUNNING) {
        nbp_recording_mark_end(recording);
        nbp_samplers_stop(recording);
        nbp_collectors_stop(recording, recording->end.ticks);
        nbp_debug_log("%s", stage == NBP_STOPPED ? "stop" : "abandoned");
    }
    recording->stage = stage;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    nbp_collectors_close(recording);
    PyErr_Restore(type, value, traceback);
}

void nbp_recording_stop(nbp_recording *recording) {
    if (recording->stage == NBP_RUNNING) {
        end(recording, NBP_STOPPED);
    }
}

void nbp_recording_abandon(nbp_recording *recording) {
    end(recording, NBP_ABANDONED);
}

void nbp_recordings_pause_samplers(void) {
    NBP_EXCLUSIVE_SCOPE();
    for (nbp_recording *recording = all_recordings; recording; recording = recording->next) {
        nbp_sampler_pause(recording->stack_sampler);
        nbp_sampler_pause(recording->hot_code_sampler);
        nbp_sampler_pause(recording->native_sampler);
    }
}

void nbp_recordings_resume_samplers(void) {
    NBP_EXCLUSIVE_SCOPE();
    for (nbp_recording *recording = all_recordings; recording; recording = recording->next) {
        if (!nbp_sampler_resume(recording->stack_sampler) ||
            !nbp_sampler_resume(recording->hot_code_sampler) ||
            !nbp_sampler_resume(recording->native_sampler)) {
            nbp_profile_note(
                recording->notes,
                "The system gave the sampler no thread after a fork, so the sampled times "
                "that follow it are wrong.");
        }
    }
}

/* Nothing is stopped: the fork may have caught another thread halfway through any table. */
void nbp_recordings_after_fork(void) {
    NBP_EXCLUSIVE_SCOPE();
    nbp_recording *recording = all_recordings;
    while (recording) {
        if (recording->stage == NBP_ABANDONED) {
            recording = recording->next;
            continue;
        }
        nbp_debug_log("forked: the parent's recording ends in this child");
        recording->stage = NBP_ABANDONED;
        nbp_sampler_forget(&recording->stack_sampler);
        nbp_sampler_forget(&recording->hot_code_sampler);
        nbp_sampler_forget(&recording->native_sampler);
        nbp_collectors_close(recording);
        recording = all_recordings; /* closing runs Python, which may have destroyed any of them */
    }
    if (calibrating_state_id) {
        calibrating_state_id = 0;
        nbp_probes_close_lines();
        nbp_probes_close_calls();
    }
}

void nbp_recording_destroy(nbp_recording **owner) {
    nbp_recording *recording = *owner;
    if (!recording) {
        return;
    }
    *owner = NULL;
    nbp_recording_abandon(recording);
    nbp_recording **link = &all_recordings;
    while (*link != recording) {
        link = &(*link)->next;
    }
    *link = recording->next;
    nbp_collectors_destroy(recording);
    nbp_profile_destroy(&recording->notes);
    nbp_callees_destroy(&recording->callees);
    nbp_traced_code_free(&recording->traced);
    nbp_origins_free(&recording->origins);
    nbp_arena_free(&recording->arena);
    Py_DECREF(recording->settings.adapters);
    free(recording);
}
