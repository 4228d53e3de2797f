/* What a kind of measurement provides. collectors.c holds the list of them.
 *
 * A recording calls its collectors in this order, under the GIL:
 *
 *     open, start, (snapshot)..., stop, flush, close, publish, destroy
 *
 * One that is abandoned goes from any point to close and destroy. Every collector has `need`,
 * `open`, `snapshot` and `publish`. The other functions may be NULL. */
#ifndef NBP_TRACER_RECORDING_PYTHON_COLLECTOR_H
#define NBP_TRACER_RECORDING_PYTHON_COLLECTOR_H

#include "tracer/recording/python/recording.h"
#include "tracer/recording/tally.h"

typedef enum {
    NBP_UNWANTED,
    NBP_SHARED,    /* it hooks nothing, so any number of recordings can use it at once */
    NBP_EXCLUSIVE, /* when profiles nest, the first has it, and the others get `taken_note` */
} nbp_collector_need;

/* A profile in the making. */
typedef struct {
    nbp_profile *profile;
    nbp_site_figures figures; /* what `gather` hands over */
    nbp_outcome outcome;
    const nbp_device_totals *devices; /* the work behind the device's figures */
    const nbp_moment_sum *moments;    /* the sums behind the profile's moments, one for each */
    int64_t extra_probe_ticks;        /* by how much the probes cost more than calibrated */
} nbp_publication;

typedef struct {
    const char *name;
    const char *taken_note; /* may be NULL */
    nbp_collector_need (*need)(const nbp_recording_settings *settings);

    /* The slow part of starting: puts the hooks in. Returns the state that the others get. When it
     * fails, it leaves nothing behind, sets an exception and returns NULL. */
    void *(*open)(nbp_recording *recording);

    /* The measured run lies between these two. They are quick, and run no Python. */
    void (*start)(void *state);
    void (*stop)(void *state, int64_t now_ticks);

    /* Waits for results that are still on their way. It may release the GIL. */
    void (*flush)(void *state);

    /* Takes the hooks out, and keeps the results. */
    void (*close)(void *state);

    /* Before any collector makes rows: hands over figures by site, for the rows of the others.
     * Returns false when memory runs out. */
    bool (*gather)(void *state, nbp_publication *publication);

    /* Both add rows and notes to the profile, run no Python, and return false when memory runs out.
     * `snapshot` gives what was measured so far, and leaves the final result as it would have been.
     */
    bool (*snapshot)(void *state, nbp_publication *publication);
    bool (*publish)(void *state, nbp_publication *publication);

    void (*destroy)(void *state);

    /* In a forked child, before any Python runs, whether or not the collector is in use. Makes its
     * hooks do nothing and resets its locks. It takes no lock and calls no library. */
    void (*after_fork)(void);
} nbp_collector;

extern const nbp_collector nbp_lines_collector, nbp_calls_collector, nbp_devices_collector,
    nbp_layers_collector, nbp_rapids_collector, nbp_causes_collector, nbp_workers_collector,
    nbp_memory_collector, nbp_resident_collector;

extern const nbp_collector nbp_native_collector;

/* Borrowed. NULL where the recording has no adapter for this collector. */
static inline PyObject *nbp_adapter(const nbp_recording_settings *settings, const char *name) {
    return PyDict_GetItemString(settings->adapters, name);
}

/* The need of a collector that wants probes where `--sample` does without. */
static inline nbp_collector_need nbp_view_need(bool is_wanted,
                                               const nbp_recording_settings *settings) {
    return !is_wanted ? NBP_UNWANTED : settings->sample ? NBP_SHARED : NBP_EXCLUSIVE;
}

#endif
