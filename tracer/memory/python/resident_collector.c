/* Without --memory: a collector that only says so when the process has grown a lot. */
#include "tracer/recording/python/collector.h"

#include "tracer/linux/resident.h"

#define NOTABLE_BYTES 1e9

static nbp_collector_need need(const nbp_recording_settings *settings) {
    return settings->memory || settings->starts_late ? NBP_UNWANTED : NBP_SHARED;
}

/* A cell that runs again sets no new record for the process, so its peak must be sampled. */
static void on_sample(void *run, nbp_site Py_UNUSED(site), int64_t start_ns, int64_t end_ns) {
    if (nbp_resident_is_due(start_ns, end_ns)) {
        int64_t size_bytes = nbp_resident_bytes();
        nbp_threads_lock();
        nbp_resident_note(run, size_bytes);
        nbp_threads_unlock();
    }
}

static void *open_resident(nbp_recording *recording) {
    nbp_resident_run *run = malloc(sizeof *run);
    if (!run || !nbp_sampling_listen(&recording->sampling, on_sample, run)) {
        free(run);
        return PyErr_NoMemory();
    }
    *run = nbp_resident_begin();
    return run;
}

static void close_resident(void *run) {
    nbp_resident_catch_up(run);
}

static bool publish(void *state, nbp_publication *publication) {
    const nbp_resident_run *run = state;
    double growth_bytes = (double)(run->peak_bytes - run->start_bytes);
    if (growth_bytes > NOTABLE_BYTES) {
        long long tenths = llround(growth_bytes / 1e8);
        nbp_profile_note(
            publication->profile,
            "Resident memory grew by %lld.%lld GB. --memory shows which lines took it.",
            tenths / 10, tenths % 10);
    }
    return true;
}

static bool snapshot(void *state, nbp_publication *publication) {
    nbp_threads_lock();
    nbp_resident_run so_far = *(nbp_resident_run *)state;
    nbp_threads_unlock();
    nbp_resident_catch_up(&so_far);
    return publish(&so_far, publication);
}

const nbp_collector nbp_resident_collector = {
    .name = "resident",
    .need = need,
    .open = open_resident,
    .close = close_resident,
    .snapshot = snapshot,
    .publish = publish,
    .destroy = free,
};
