#include "tracer/device/devices.h"

#include "tracer/device/back_end.h"
#include "tracer/hooks/load_watch.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const nbp_back_end *const back_ends[] = {&nbp_cuda_back_end, &nbp_opencl_back_end};

struct nbp_devices {
    nbp_device_settings settings;
    char *cupti_path;
    nbp_ledger *ledgers[NBP_COUNT(back_ends)]; /* NULL for a back end that is not in use */
    nbp_idle *idle;
    nbp_device_totals totals;
    int64_t tail_ns; /* how long the flush waited */
    bool is_flushed, forked;
};

/* The recording that has the back ends, which are global. */
static _Atomic(nbp_devices *) running;

/* The vendors' threads do not survive a fork, and a lock may have been held by one that is gone. */
void nbp_devices_after_fork(void) {
    nbp_devices *devices = atomic_exchange(&running, NULL);
    if (devices) {
        devices->forked = true;
    }
    nbp_load_watch_abandon();
    for (size_t at = 0; at < NBP_COUNT(back_ends); at++) {
        back_ends[at]->abandon();
    }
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
    if (!(devices->idle = nbp_idle_new())) {
        return nbp_fail_memory(error);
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
            nbp_ledger_report_work_to(devices->ledgers[at], devices->idle);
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
    nbp_devices *devices = calloc(1, sizeof *devices);
    if (!devices) {
        nbp_fail_memory(error);
        return NULL;
    }
    devices->settings = *settings;
    if (!prepare(devices, host, error)) {
        nbp_devices_destroy(&devices);
        return NULL;
    }
    assert(!running);
    running = devices;
    for (size_t at = 0; at < NBP_COUNT(back_ends); at++) {
        if (devices->ledgers[at]) {
            back_ends[at]->start(&devices->settings, devices->ledgers[at]);
        }
    }
    nbp_load_watch_start(attach);
    return devices;
}

void nbp_devices_add_sample(nbp_devices *devices, nbp_site site, int64_t at_ns, int64_t weight_ns) {
    nbp_idle_add_sample(devices->idle, site, at_ns, weight_ns);
}

void nbp_devices_flush(nbp_devices *devices) {
    if (running != devices) {
        return;
    }
    nbp_load_watch_stop();
    devices->is_flushed = true;
    for (size_t at = 0; at < NBP_COUNT(back_ends); at++) {
        devices->tail_ns += devices->ledgers[at] ? back_ends[at]->flush() : 0;
    }
}

void nbp_devices_stop(nbp_devices *devices) {
    if (running != devices) {
        return;
    }
    if (!devices->is_flushed) {
        nbp_load_watch_stop();
    }
    for (size_t at = 0; at < NBP_COUNT(back_ends); at++) {
        if (devices->ledgers[at]) {
            back_ends[at]->stop();
        }
    }
    running = NULL;
}

const nbp_device_totals *nbp_devices_publish(nbp_devices *devices, int64_t start_monotonic_ns,
                                             nbp_profile *profile) {
    devices->totals.work.count = devices->totals.waits.count = devices->totals.idle_times.count = 0;
    for (size_t at = 0; at < NBP_COUNT(back_ends) && !devices->forked; at++) {
        if (devices->ledgers[at]) {
            if (running == devices && back_ends[at]->catch_up) {
                back_ends[at]->catch_up();
            }
            pthread_mutex_lock(back_ends[at]->ledger_lock);
            nbp_ledger_publish(devices->ledgers[at], start_monotonic_ns, &devices->totals, profile);
            pthread_mutex_unlock(back_ends[at]->ledger_lock);
        }
    }
    /* Before the flush, work that is yet to be reported would pass for idle time. */
    devices->totals.has_idle_times = devices->is_flushed && !devices->forked &&
                                     nbp_idle_sum(devices->idle, &devices->totals.idle_times);
    if (devices->totals.measured && devices->is_flushed) {
        profile->device_tail_ns = devices->tail_ns;
    } else if (devices->totals.measured) {
        nbp_profile_note(profile, "Device work that the driver had not yet reported is missing.");
    }
    return &devices->totals;
}

void nbp_devices_destroy(nbp_devices **owner) {
    nbp_devices *devices = *owner;
    if (!devices) {
        return;
    }
    nbp_devices_stop(devices);
    /* The fork may have caught another thread halfway through a ledger, so a child frees none. */
    for (size_t at = 0; at < NBP_COUNT(back_ends) && !devices->forked; at++) {
        nbp_ledger_destroy(&devices->ledgers[at]);
    }
    if (!devices->forked) {
        nbp_idle_destroy(&devices->idle);
    }
    nbp_array_free(&devices->totals.idle_times);
    nbp_array_free(&devices->totals.work);
    nbp_array_free(&devices->totals.waits);
    free(devices->cupti_path);
    free(devices);
    *owner = NULL;
}
