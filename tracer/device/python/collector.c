/* The device back ends as a collector. */
#include "tracer/recording/python/collector.h"

#include "tracer/calls/call_rows.h"
#include "tracer/device/device_figures.h"
#include "tracer/device/op_rows.h"
#include "tracer/linux/cpu.h"
#include "tracer/recording/python/sites.h"

typedef struct {
    nbp_recording *recording;
    nbp_devices *devices;
} collector;

static nbp_collector_need need(const nbp_recording_settings *settings) {
    return strcmp(settings->device.device, "none") == 0 ? NBP_UNWANTED : NBP_EXCLUSIVE;
}

static nbp_site current_site(void *recording) {
    return nbp_sites_current(recording);
}

static const char *current_track(void *context) {
    nbp_recording *recording = context;
    char name[NBP_TRACK_NAME_BYTES];
    const nbp_thread *thread = nbp_thread_get();
    nbp_track_name(name, thread ? thread->id : nbp_cpu_thread_id(), recording->cell_thread_id);
    nbp_threads_lock();
    const char *kept = nbp_names_keep(&recording->track_names, name);
    nbp_threads_unlock();
    return kept ? kept : "";
}

/* Only at the sample's own instant is it known where the thread was. Its time lies around that. */
static void on_sample(void *state, nbp_site site, int64_t start_ns, int64_t end_ns) {
    const collector *self = state;
    nbp_devices_add_sample(self->devices, site, self->recording->sampling.latest_ns,
                           end_ns - start_ns);
}

static void destroy(void *state) {
    nbp_devices_destroy(&((collector *)state)->devices);
    free(state);
}

static void *open_devices(nbp_recording *recording) {
    collector *self = malloc(sizeof *self);
    if (!self) {
        return PyErr_NoMemory();
    }
    nbp_error error = {0};
    nbp_device_host host = {current_site, current_track, recording};
    *self = (collector){recording, nbp_devices_start(&recording->settings.device, host, &error)};
    if (!self->devices) {
        free(self);
        return nbp_raise(&error);
    }
    if (!nbp_sampling_listen(&recording->sampling, on_sample, self)) {
        destroy(self);
        return PyErr_NoMemory();
    }
    return self;
}

static void flush(void *state) {
    Py_BEGIN_ALLOW_THREADS
    nbp_devices_flush(((collector *)state)->devices);
    Py_END_ALLOW_THREADS
}

static void close_devices(void *state) {
    nbp_devices_stop(((collector *)state)->devices);
}

static bool gather(void *state, nbp_publication *publication) {
    collector *self = state;
    publication->devices =
        nbp_devices_publish(self->devices, self->recording->start_ns, publication->profile);
    return nbp_device_figures_add(&publication->figures, publication->devices);
}

static const nbp_source_row *line_of(void *context, nbp_site site) {
    nbp_recording *recording = context;
    uint32_t row = nbp_sites_row(recording, site);
    return row == NBP_NOWHERE ? NULL : &recording->traced.sources.rows.items[row];
}

static bool publish(void *state, nbp_publication *publication) {
    return nbp_device_op_rows_fill(publication->profile, publication->devices, line_of,
                                   ((collector *)state)->recording);
}

const nbp_collector nbp_devices_collector = {
    .name = "devices",
    .taken_note = "Any device time went to the profile that was already running.",
    .need = need,
    .open = open_devices,
    .flush = flush,
    .close = close_devices,
    .gather = gather,
    .snapshot = publish,
    .publish = publish,
    .destroy = destroy,
    .after_fork = nbp_devices_after_fork,
};
