/* One run under the tracer, from its start to its profile.
 *
 * Needs the GIL. What fails has set an exception. Two recordings can run at once if their views
 * differ; the later one leaves out, with a note, what the earlier one already has. */
#ifndef NBP_TRACER_RECORDING_PYTHON_RECORDING_H
#define NBP_TRACER_RECORDING_PYTHON_RECORDING_H

#include "tracer/lines/python/traced_code.h"
#include "tracer/sampling/python/sampling.h"

#include "tracer/device/devices.h"
#include "tracer/sampling/sampler.h"

typedef struct {
    bool lines, calls, sample;
    int64_t sample_interval_ns;
    nbp_device_settings device; /* its max_events bounds the host's timeline too */
} nbp_recording_settings;

typedef struct {
    nbp_recording_settings settings;
    nbp_origins origins;
    nbp_traced_code traced;
    nbp_chains chains;
    nbp_line_tracer lines;
    nbp_callees *callees;
    nbp_sampling sampling;
    nbp_sampler *sampler;
    nbp_devices *devices;
    nbp_profile *profile; /* gathers the notes until the stop */
    nbp_names names;      /* under nbp_threads_lock */

    bool is_running, probes_calls, cannot_sample;
    bool has_lines, has_calls, has_devices; /* taken from the process, and to be given back */
    const void *cell_state;
    long cell_thread_id;
    int64_t start_ticks, start_ns, start_probe_ticks, stop_ticks, stop_probe_ticks;
    int64_t own_probe_ticks; /* of the thread that started it, once halted */
    uint64_t start_children, start_shortages;
} nbp_recording;

/* Copies the settings' strings. The caller fills `origins` and `traced`. */
nbp_recording *nbp_recording_new(const nbp_recording_settings *settings);

/* Stops first, if need be. */
void nbp_recording_destroy(nbp_recording **recording);

/* Starts once. `outermost` is the code of a `with` block, or NULL. */
bool nbp_recording_start(nbp_recording *recording, PyObject *outermost);

/* Ends the run and takes the probes out. A second call does nothing. */
void nbp_recording_halt(nbp_recording *recording);

/* Halts. The caller owns the result. Releases the GIL while it waits for the device. */
nbp_profile *nbp_recording_stop(nbp_recording *recording);

/* Takes every probe out and gives no result. For a forked child. */
void nbp_recording_abandon(nbp_recording *recording);

#endif
