/* What the collectors of one recording share: its settings, its clock, the tables that sites refer
 * to, and the sampler. lifecycle.h starts and stops it.
 *
 * Needs the GIL, except where a member's own header says otherwise. */
#ifndef NBP_TRACER_RECORDING_PYTHON_RECORDING_H
#define NBP_TRACER_RECORDING_PYTHON_RECORDING_H

#include "tracer/device/devices.h"
#include "tracer/lines/python/traced_code.h"
#include "tracer/recording/python/calibration.h"
#include "tracer/sampling/python/sampling.h"
#include "tracer/sampling/sampler.h"

typedef struct {
    bool lines, calls, sample, memory;
    bool starts_late; /* see nbp_recording_stand_by */
    int64_t sample_interval_ns;
    nbp_device_settings device; /* its max_events bounds the host's timeline too */
    PyObject
        *adapters; /* a dict: for a collector's name, the Python object that knows its library */
} nbp_recording_settings;

typedef enum {
    NBP_NOT_STARTED,
    NBP_RUNNING,
    NBP_STOPPED,
    NBP_ABANDONED, /* it gives no profile: it failed to start, was closed, or is a forked copy */
} nbp_recording_stage;

typedef struct nbp_collection nbp_collection;

typedef struct nbp_recording nbp_recording;
struct nbp_recording {
    nbp_recording_settings settings;
    _Atomic nbp_recording_stage stage; /* a live report reads it without the GIL */
    nbp_collection *collection;        /* see collectors.h */
    nbp_profile *notes;                /* nothing else of it is filled */
    nbp_recording *next;               /* in the process's list */

    /* A site is a chain of traced lines, a call path and a layer's account. */
    nbp_arena arena; /* for all that grows under nbp_threads_lock */
    nbp_origins origins;
    nbp_traced_code traced;
    nbp_chains chains;
    nbp_callees *callees;
    nbp_names track_names; /* under nbp_threads_lock */

    /* A collector that wants samples enters its tracer in `sampling`, as it opens. */
    nbp_sampling sampling;
    nbp_sampler *stack_sampler, *hot_code_sampler;
    nbp_sampler *native_sampler; /* tracer/native/ starts and stops it */
    bool cannot_peek, cannot_sample;
    _Atomic bool has_sampled_stacks;
    nbp_costs costs;
    nbp_budget budget; /* each kind of probe starts from a copy */

    /* Tells another thread that reads the recording to let go of it. May be NULL. */
    void (*on_end)(void *context);
    void *end_context;

    /* The thread that started it. */
    const void *cell_state;
    long cell_thread_id;

    int64_t start_ticks, start_ns, start_unix_ns, start_probe_ticks, start_own_probe_ticks;
    uint64_t start_shortages;
    struct {
        int64_t ticks, probe_ticks, own_probe_ticks;
    } end; /* of the run, or of the latest snapshot */
};

#endif
