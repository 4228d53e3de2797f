#include "tracer/recording/python/samplers.h"

#include "tracer/recording/debug_log.h"

/* Reading stacks interrupts the cell for some microseconds, so it keeps to a small share of a core,
 * unless a short interval says otherwise. */
static nbp_pace pace_for_stacks(const nbp_recording_settings *settings) {
    int64_t rest_per_cost = settings->sample ? 160 : 80;
    return (nbp_pace){settings->sample_interval_ns, .ramp = 10,
                      .rest_per_cost = settings->sample_interval_ns < 1000000 ? 6 : rest_per_cost,
                      .least_rest_per_cost = 50};
}

/* Reading a call path does not interrupt the cell at all. */
static nbp_pace pace_for_hot_code(const nbp_recording *recording) {
    int64_t interval_ns = recording->settings.sample_interval_ns;
    return recording->sampling.lines ? (nbp_pace){interval_ns, .ramp = 24, .rest_per_cost = 6}
                                     : (nbp_pace){interval_ns, .ramp = 400, .rest_per_cost = 2};
}

bool nbp_samplers_start(nbp_recording *recording) {
    if (!recording->cannot_peek) {
        recording->stack_sampler =
            nbp_sampler_start("nbprof-stacks", pace_for_stacks(&recording->settings),
                              nbp_sample_stacks, &recording->sampling);
    }
    recording->has_sampled_stacks = recording->stack_sampler;
    if (!recording->stack_sampler && recording->settings.sample) {
        PyErr_SetString(PyExc_OSError, "the system gave no thread or memory for the sampler");
        return false;
    }
    if (!recording->stack_sampler) {
        nbp_profile_note(recording->notes,
                         "Causes and inner lines were not measured: the sampler needs "
                         "a thread and process_vm_readv, and the system refused one of them.");
    }
    if (recording->cannot_peek && recording->sampling.look_at_workers) {
        recording->stack_sampler =
            nbp_sampler_start("nbprof-workers", pace_for_stacks(&recording->settings),
                              nbp_sample_workers, &recording->sampling);
    }
    return true;
}

bool nbp_samplers_start_for_hot_code(nbp_recording *recording) {
    if (recording->hot_code_sampler || recording->cannot_sample) {
        return recording->hot_code_sampler;
    }
    if (!recording->sampling.lines || !recording->cannot_peek) {
        recording->hot_code_sampler =
            nbp_sampler_start("nbprof-sampler", pace_for_hot_code(recording), nbp_sample_hot_code,
                              &recording->sampling);
    }
    recording->cannot_sample = !recording->hot_code_sampler;
    nbp_debug_log("hot code: its sampler %s",
                  recording->cannot_sample ? "cannot start" : "started");
    if (recording->cannot_sample) {
        nbp_profile_note(
            recording->notes,
            "This system forbids the sampler (a thread and process_vm_readv), so every "
            "probe was timed. That slows tight loops, and makes their times less sure.");
    }
    return recording->hot_code_sampler;
}

void nbp_samplers_stop(nbp_recording *recording) {
    recording->cannot_sample = true;
    bool has_hot_code = recording->hot_code_sampler;
    nbp_sampler_stop(&recording->hot_code_sampler);
    nbp_sampler_stop(&recording->stack_sampler);
    if (recording->has_sampled_stacks) {
        nbp_sampling_finish(&recording->sampling, recording->end.ticks - recording->start_ticks);
    }
    if (has_hot_code) {
        nbp_threads_settle_delays();
    }
}
