#include "tracer/device/devices.h"

#include "tracer/device/back_end.h"
#include "tracer/hooks/load_watch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const nbp_back_end *const back_ends[] = {&nbp_cuda_back_end, &nbp_opencl_back_end};

struct nbp_devices {
    nbp_device_settings settings;
    char *cupti_path;
    nbp_ledger *ledgers[NBP_COUNT(back_ends)]; /* NULL for a back end that is not in use */
    nbp_device_totals totals;
    bool crowded_out, forked;
};

/* The recording that has the back ends. */
static _Atomic(nbp_devices *) running;

/* The vendors' threads do not survive a fork, and a lock may have been held by one that is gone. */
static void abandon_in_child(void) {
    nbp_devices *devices = atomic_exchange(&running, NULL);
    if (devices) {
        devices->forked = true;
    }
    nbp_load_watch_abandon();
    for (size_t at = 0; at < NBP_COUNT(back_ends); at++) {
        back_ends[at]->abandon();
    }
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, abandon_in_child);
}

static const nbp_back_end *find(const char *name, nbp_error *error) {
    for (size_t at = 0; at < NBP_COUNT(back_ends); at++) {
        if (strcmp(back_ends[at]->name, name) == 0) {
            return back_ends[at];
        }
    }
    nbp_error_set(error, NBP_ERROR_VALUE, "there is no device back end '%s'", name);
    return NULL;
}

const char *nbp_devices_back_end(size_t index) {
    return index < NBP_COUNT(back_ends) ? back_ends[index]->name : NULL;
}

bool nbp_devices_probe(const nbp_device_settings *settings, nbp_text *found, nbp_error *error) {
    const nbp_back_end *back_end = find(settings->device, error);
    return back_end && back_end->probe(settings, found, error);
}

static bool require(const nbp_device_settings *settings, nbp_error *error) {
    nbp_text found = {0};
    nbp_error cause = {0};
    bool can_start = nbp_devices_probe(settings, &found, &cause);
    nbp_text_free(&found);
    return can_start || nbp_fail(error, cause.kind, "the %s back end cannot start: %s",
                                 settings->device, cause.message);
}

static bool prepare(nbp_devices *devices, nbp_device_host host, nbp_error *error) {
    nbp_device_settings *settings = &devices->settings;
    bool is_auto = strcmp(settings->device, "auto") == 0;
    if (!is_auto && !require(settings, error)) {
        return false;
    }
    if (settings->cupti_path) {
        settings->cupti_path = devices->cupti_path = strdup(settings->cupti_path);
        if (!devices->cupti_path) {
            return nbp_fail_memory(error);
        }
    }
    for (size_t at = 0; at < NBP_COUNT(back_ends); at++) {
        if (is_auto || strcmp(back_ends[at]->name, settings->device) == 0) {
            devices->ledgers[at] = nbp_ledger_new(back_ends[at]->name, back_ends[at]->queue_noun,
                                                  host, settings->max_events);
            if (!devices->ledgers[at]) {
                return nbp_fail_memory(error);
            }
        }
    }
    return true;
}

static void attach(void) {
    const nbp_devices *devices = running;
    for (size_t at = 0; at < NBP_COUNT(back_ends); at++) {
        if (devices->ledgers[at]) {
            back_ends[at]->attach();
        }
    }
}

nbp_devices *nbp_devices_start(const nbp_device_settings *settings, nbp_device_host host,
                               nbp_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    nbp_devices *devices = calloc(1, sizeof *devices), *nobody = NULL;
    if (!devices) {
        nbp_fail_memory(error);
        return NULL;
    }
    if (strcmp(settings->device, "none") == 0) {
        return devices;
    }
    devices->settings = *settings;
    if (!prepare(devices, host, error)) {
        nbp_devices_destroy(&devices);
        return NULL;
    }
    if (!atomic_compare_exchange_strong(&running, &nobody, devices)) {
        devices->crowded_out = true;
        return devices;
    }
    for (size_t at = 0; at < NBP_COUNT(back_ends); at++) {
        if (devices->ledgers[at]) {
            back_ends[at]->start(&devices->settings, devices->ledgers[at]);
        }
    }
    nbp_load_watch_start(attach);
    return devices;
}

/* Returns how long it waited for pending work. */
static int64_t halt(nbp_devices *devices, bool flush) {
    nbp_load_watch_stop();
    int64_t tail_ns = 0;
    for (size_t at = 0; at < NBP_COUNT(back_ends); at++) {
        if (devices->ledgers[at]) {
            tail_ns += flush ? back_ends[at]->flush() : 0;
            back_ends[at]->stop();
        }
    }
    running = NULL;
    return tail_ns;
}

const nbp_device_totals *nbp_devices_stop(nbp_devices *devices, int64_t start_monotonic_ns,
                                          nbp_profile *profile) {
    if (devices->crowded_out) {
        nbp_profile_note(profile, "Device time was not measured: another profile was running.");
    }
    if (running != devices) {
        return &devices->totals;
    }
    int64_t tail_ns = halt(devices, true);
    for (size_t at = 0; at < NBP_COUNT(back_ends); at++) {
        if (devices->ledgers[at]) {
            nbp_ledger_publish(devices->ledgers[at], start_monotonic_ns, &devices->totals, profile);
        }
    }
    if (devices->totals.measured) {
        profile->device_tail_ns = tail_ns;
    }
    return &devices->totals;
}

void nbp_devices_destroy(nbp_devices **owner) {
    nbp_devices *devices = *owner;
    if (!devices) {
        return;
    }
    if (running == devices) {
        halt(devices, false);
    }
    /* The fork may have caught another thread halfway through a ledger, so a child frees none. */
    for (size_t at = 0; at < NBP_COUNT(back_ends) && !devices->forked; at++) {
        nbp_ledger_destroy(&devices->ledgers[at]);
    }
    nbp_array_free(&devices->totals.work);
    nbp_array_free(&devices->totals.waits);
    free(devices->cupti_path);
    free(devices);
    *owner = NULL;
}
