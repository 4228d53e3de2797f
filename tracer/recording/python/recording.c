#include "tracer/recording/python/recording.h"

#include "base/shortage.h"
#include "tracer/linux/children.h"
#include "tracer/linux/cpu.h"
#include "tracer/recording/clock.h"
#include "tracer/recording/python/calibration.h"
#include "tracer/recording/python/results.h"
#include "tracer/recording/python/sites.h"

enum {
    CALIBRATION_POLL_US = 500
};

/* Each has one user at a time. A flag is set and cleared without letting go of the GIL. */
static bool lines_are_taken, calls_are_taken, devices_are_taken;

static nbp_costs costs;

/* At first, and again after each recording with hot code, where the costs matter. */
static bool needs_calibration = true;

static bool keep(nbp_recording *recording, const char **string) {
    return !*string || (*string = nbp_names_keep(&recording->names, *string));
}

nbp_recording *nbp_recording_new(const nbp_recording_settings *settings) {
    nbp_recording *recording = calloc(1, sizeof *recording);
    if (!recording) {
        PyErr_NoMemory();
        return NULL;
    }
    recording->settings = *settings;
    recording->start_shortages = nbp_shortage_count();
    recording->profile = nbp_profile_new(NULL);
    recording->callees = nbp_callees_new(&recording->traced.sources, &recording->origins);
    recording->lines.chains = &recording->chains;
    if (!recording->profile || !recording->callees ||
        !nbp_chains_init(&recording->chains, &recording->traced.sources) ||
        !keep(recording, &recording->settings.device.device) ||
        !keep(recording, &recording->settings.device.cupti_path)) {
        nbp_recording_destroy(&recording);
        PyErr_NoMemory();
        return NULL;
    }
    recording->cannot_sample = settings->sample && !nbp_peek_is_allowed();
    if (recording->cannot_sample) {
        recording->settings.sample = false;
        nbp_profile_note(recording->profile,
                         "This system forbids process_vm_readv, which the sampler needs, so timed "
                         "probes were used instead. They slow the code down.");
    }
    bool probes_lines = settings->lines && !recording->settings.sample;
    recording->traced.kind = probes_lines ? NBP_PROBED_PLAN : NBP_PLAN_ROWS;
    return recording;
}

/* Reading frames interrupts the cell for some microseconds, which --sample can least afford, unless
 * a short interval says otherwise. Reading a call path does not interrupt it at all. */
static nbp_pace pace_of(const nbp_recording *recording) {
    int64_t interval_ns = recording->settings.sample_interval_ns;
    if (recording->settings.sample) {
        return (nbp_pace){interval_ns, .ramp = 10,
                          .rest_per_cost = interval_ns < 1000000 ? 6 : 160};
    }
    return recording->sampling.lines ? (nbp_pace){interval_ns, .ramp = 24, .rest_per_cost = 6}
                                     : (nbp_pace){interval_ns, .ramp = 400, .rest_per_cost = 2};
}

/* For nbp_budget: the sampler starts when the first probe proves hot, and most cells have none. */
static bool start_sampling(void *context) {
    nbp_recording *recording = context;
    if (recording->sampler || recording->cannot_sample) {
        return recording->sampler;
    }
    if (!recording->sampling.lines || nbp_peek_is_allowed()) {
        recording->sampler =
            nbp_sampler_start(pace_of(recording), nbp_sample_hot_code, &recording->sampling);
    }
    recording->cannot_sample = !recording->sampler;
    needs_calibration = true;
    if (recording->cannot_sample) {
        nbp_profile_note(
            recording->profile,
            "This system forbids the sampler (a thread and process_vm_readv), so every "
            "probe was timed. That slows tight loops, and makes their times less sure.");
    }
    return recording->sampler;
}

static void take_what_is_free(nbp_recording *recording) {
    nbp_recording_settings *settings = &recording->settings;
    if (!settings->sample && settings->lines && lines_are_taken) {
        settings->lines = false;
        nbp_profile_note(recording->profile,
                         "No lines were recorded, because another line profile was running.");
    }
    if (!settings->sample && settings->calls && calls_are_taken) {
        settings->calls = false;
        nbp_profile_note(
            recording->profile,
            "No functions were recorded, because another function profile was running.");
    }
    if (devices_are_taken && strcmp(settings->device.device, "none") != 0) {
        settings->device.device = "none";
        nbp_profile_note(recording->profile,
                         "Any device time went to the profile that was already running.");
    }
    if (!settings->sample && PyThreadState_Get()->tracing) {
        nbp_profile_note(recording->profile, "Python reports no events for code that is run from a "
                                             "debugger's prompt, so this thread was not recorded.");
    }
    lines_are_taken |= recording->has_lines = settings->lines && !settings->sample;
    calls_are_taken |= recording->has_calls = settings->calls && !settings->sample;
    devices_are_taken |= recording->has_devices = strcmp(settings->device.device, "none") != 0;
}

/* Calibration runs Python under both views, so other threads run meanwhile. One that starts a
 * recording waits here. Inside a debugger or another recording, the loops would measure that. */
static bool calibrate(void) {
    static pid_t busy_process;
    static uint64_t busy_state_id;
    const PyThreadState *state = PyThreadState_Get();
    while (busy_process == getpid() && busy_state_id != state->id) {
        Py_BEGIN_ALLOW_THREADS
        usleep(CALIBRATION_POLL_US);
        Py_END_ALLOW_THREADS
    }
    if (!needs_calibration || lines_are_taken || calls_are_taken || state->tracing) {
        return true;
    }
    busy_process = getpid();
    busy_state_id = state->id;
    lines_are_taken = calls_are_taken = true;
    needs_calibration = !nbp_calibrate(&costs);
    lines_are_taken = calls_are_taken = false;
    busy_process = 0;
    return !needs_calibration;
}

static void set_costs(nbp_recording *recording) {
    nbp_budget budget = {.limit_ticks = (int64_t)(NBP_BUDGET_NS / nbp_ns_per_tick()),
                         .refilled_ticks = nbp_ticks(),
                         .start_sampling = start_sampling,
                         .context = recording};
    recording->lines.costs = costs.lines;
    recording->lines.budget = budget;
    nbp_call_tracer_set_costs(&recording->callees->tracer, &costs.calls);
    recording->callees->tracer.budget = budget;
}

static bool start_devices(nbp_recording *recording) {
    nbp_error error = {0};
    if (recording->has_devices) {
        recording->devices =
            nbp_devices_start(&recording->settings.device, nbp_sites_host(recording), &error);
        return recording->devices || nbp_raise(&error);
    }
    return true;
}

static void release_devices(nbp_recording *recording) {
    nbp_devices_destroy(&recording->devices);
    devices_are_taken &= !recording->has_devices;
    recording->has_devices = false;
}

static void prepare_sampling(nbp_recording *recording, PyObject *outermost) {
    PyThreadState *state = PyThreadState_Get();
    nbp_sampling *sampling = &recording->sampling;
    sampling->lines = recording->settings.lines ? &recording->lines : NULL;
    sampling->calls.callees = recording->settings.calls ? recording->callees : NULL;
    sampling->calls.outermost = outermost;
    nbp_sampling_watch_delays(sampling);
    sampling->interpreter = state->interp;
    sampling->cell_state_id = state->id;
    sampling->newest_state_id = PyInterpreterState_ThreadHead(state->interp)->id;
    recording->cell_state = state;
    recording->cell_thread_id = recording->callees->cell_thread_id = nbp_cpu_thread_id();
    recording->callees->tells_lines_apart = recording->settings.lines;
    recording->callees->tracer.most_spans = (size_t)recording->settings.device.max_events;
}

static bool start_probes(nbp_recording *recording) {
    set_costs(recording);
    if (recording->settings.calls) {
        if (!nbp_probes_open_calls()) {
            return false;
        }
        recording->probes_calls = true;
    }
    return !recording->settings.lines ||
           nbp_traced_code_start(&recording->traced, &recording->lines);
}

static int64_t own_probe_ticks(void) {
    return nbp_this_thread ? nbp_thread_own_probe_ticks(nbp_this_thread) : 0;
}

static void begin(nbp_recording *recording, PyObject *outermost) {
    recording->start_probe_ticks = nbp_threads_probe_ticks();
    recording->own_probe_ticks = -own_probe_ticks();
    recording->profile->start_unix_ns = nbp_unix_ns();
    recording->start_ns = nbp_monotonic_ns();
    recording->start_ticks = nbp_ticks();
    nbp_thread *thread = nbp_thread_under_gil();
    if (recording->traced.is_probed && thread) {
        nbp_line_tracer_observe(&recording->lines, thread, NBP_LINE_BEGINS);
    }
    if (recording->probes_calls) {
        nbp_callees_enter_running(recording->callees, outermost);
        nbp_probed_calls = recording->callees;
    }
}

bool nbp_recording_start(nbp_recording *recording, PyObject *outermost) {
    bool is_sampled = recording->settings.sample;
    if (!is_sampled && !calibrate()) {
        return false;
    }
    take_what_is_free(recording);
    prepare_sampling(recording, outermost);
    recording->start_children = nbp_children_activity();
    recording->is_running = start_devices(recording) && (is_sampled || start_probes(recording));
    if (recording->is_running) {
        begin(recording, outermost);
    }
    if (recording->is_running && is_sampled &&
        !(recording->sampler =
              nbp_sampler_start(pace_of(recording), nbp_sample_all_code, &recording->sampling))) {
        PyErr_SetString(PyExc_OSError, "the system gave no thread or memory for the sampler");
        recording->is_running = false;
    }
    if (!recording->is_running) {
        nbp_recording_abandon(recording);
    }
    return recording->is_running;
}

void nbp_recording_halt(nbp_recording *recording) {
    int64_t now_ticks = nbp_ticks();
    if (recording->is_running) {
        recording->stop_ticks = now_ticks;
        recording->stop_probe_ticks = nbp_threads_probe_ticks();
        recording->own_probe_ticks += own_probe_ticks();
    }
    recording->is_running = false;
    bool has_sampled = recording->sampler;
    nbp_sampler_stop(&recording->sampler);
    if (has_sampled && recording->settings.sample) {
        nbp_sampling_finish(&recording->sampling, now_ticks - recording->start_ticks);
    } else if (has_sampled) {
        nbp_threads_settle_delays();
    }
    recording->cannot_sample = true;
    if (nbp_probed_calls == recording->callees && recording->callees) {
        nbp_probed_calls = NULL;
        nbp_callees_stop(recording->callees, now_ticks);
    }
    nbp_traced_code_stop(&recording->traced, now_ticks);
    if (recording->probes_calls) {
        recording->probes_calls = false;
        nbp_probes_close_calls();
    }
    lines_are_taken &= !recording->has_lines;
    calls_are_taken &= !recording->has_calls;
    recording->has_lines = recording->has_calls = false;
}

void nbp_recording_abandon(nbp_recording *recording) {
    nbp_recording_halt(recording);
    release_devices(recording);
}

nbp_profile *nbp_recording_stop(nbp_recording *recording) {
    nbp_recording_halt(recording);
    nbp_profile *profile = nbp_results_take(recording);
    release_devices(recording);
    return profile;
}

void nbp_recording_destroy(nbp_recording **owner) {
    nbp_recording *recording = *owner;
    if (!recording) {
        return;
    }
    *owner = NULL;
    nbp_recording_abandon(recording);
    nbp_profile_destroy(&recording->profile);
    nbp_sampling_free(&recording->sampling);
    nbp_callees_destroy(&recording->callees);
    nbp_shares_free(&recording->lines.shares);
    nbp_chains_free(&recording->chains);
    nbp_traced_code_free(&recording->traced);
    nbp_origins_free(&recording->origins);
    nbp_names_free(&recording->names);
    free(recording);
}
