/* Device time for one recording: starts the back ends, and sums their work by launching site.
 *
 * Start, stop and destroy from one thread, without needing the GIL. One recording at a time. */
#ifndef NBP_TRACER_DEVICE_DEVICES_H
#define NBP_TRACER_DEVICE_DEVICES_H

#include "base/text.h"
#include "tracer/profile/profile.h"

/* Where a thread stands in the profiled program. Only the tracer knows what the bits mean. */
typedef uint64_t nbp_site;

/* What the back ends ask of the tracer. Both may be called on any thread, with or without the GIL,
 * from nbp_devices_start until nbp_devices_stop returns. */
typedef struct {
    /* The calling thread's site. For a thread with no Python frames, the cell's. */
    nbp_site (*current_site)(void *context);
    /* The calling thread's name in the timeline. It lives until nbp_devices_destroy. */
    const char *(*current_track)(void *context);
    void *context;
} nbp_device_host;

typedef struct {
    const char *device;     /* "auto" or a back end's name; "none" never gets this far */
    const char *cupti_path; /* NULL: look for it */
    int64_t max_device_records;
    int64_t max_events; /* 0: no timeline */
    bool wants_memory;
} nbp_device_settings;

/* The work of one name that one site launched. The strings belong to the profile. */
typedef struct {
    nbp_site site;
    const char *name, *kind, *device;
    int64_t count, device_ns;
} nbp_device_work;

typedef struct {
    nbp_site site;
    int64_t wait_ns;
} nbp_device_wait;

/* Sampled time at one site in which a device had no work. */
typedef struct {
    nbp_site site;
    int64_t idle_ns;
} nbp_idle_time;

typedef NBP_ARRAY(nbp_idle_time) nbp_idle_times;

typedef struct {
    bool measured; /* false when no back end had a device to watch: device times are then None */
    NBP_ARRAY(nbp_device_work) work;
    NBP_ARRAY(nbp_device_wait) waits;
    bool has_idle_times; /* only if a device got work, and once all of that has been reported */
    nbp_idle_times idle_times;
} nbp_device_totals;

typedef struct nbp_devices nbp_devices;

/* No other may be running. Fails when a back end that was asked for by name cannot start. */
nbp_devices *nbp_devices_start(const nbp_device_settings *settings, nbp_device_host host,
                               nbp_error *error);

/* From the sampler's thread: see nbp_idle_add_sample. */
void nbp_devices_add_sample(nbp_devices *devices, nbp_site site, int64_t at_ns, int64_t weight_ns);

/* Takes no more work, and waits once for what is pending. */
void nbp_devices_flush(nbp_devices *devices);

/* Takes the back ends' hooks out, with or without a flush. */
void nbp_devices_stop(nbp_devices *devices);

/* Gives the profile its `devices`, `device_tail_ns`, notes and device events, whose times count
 * from `start_monotonic_ns` on CLOCK_MONOTONIC. Before the stop, that is the work that has finished
 * so far. The totals live until the next call. */
const nbp_device_totals *nbp_devices_publish(nbp_devices *devices, int64_t start_monotonic_ns,
                                             nbp_profile *profile);

/* In a forked child: drops the recording. */
void nbp_devices_after_fork(void);

/* Also right without a stop, and in a forked child. */
void nbp_devices_destroy(nbp_devices **devices);

/* The name of each back end in turn, then NULL. */
const char *nbp_devices_back_end(size_t index);

/* Loads the libraries of the back end `settings->device`. Describes what it found, or says why it
 * cannot start. */
bool nbp_devices_probe(const nbp_device_settings *settings, nbp_text *found, nbp_error *error);

#endif
