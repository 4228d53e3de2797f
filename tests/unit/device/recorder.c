#include "recorder.h"

#include <string.h>

_Thread_local nbp_site current_site;

static nbp_site site_of_thread(void *context) {
    (void)context;
    return current_site;
}

static const char *track_of_thread(void *context) {
    (void)context;
    return "test thread";
}

const nbp_device_host test_host = {site_of_thread, track_of_thread, NULL};

/* PoCL's compiler keeps memory until the process ends. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
    return "leak:libLLVM\nleak:libclang\nleak:libpocl\nleak:libstdc++\n";
}

recorder start_recording(nbp_device_settings settings) {
    settings.device = settings.device ? settings.device : "auto";
    settings.max_device_records = settings.max_device_records ?: 1000000;
    nbp_error error = {0};
    recorder run = {.profile = nbp_profile_new(&error), .start_ns = nbp_monotonic_ns()};
    run.devices = nbp_devices_start(&settings, test_host, &error);
    assert_string_equal(error.message, "");
    return run;
}

void stop_recording(recorder *run) {
    nbp_devices_flush(run->devices);
    nbp_devices_stop(run->devices);
    run->totals = nbp_devices_publish(run->devices, run->start_ns, run->profile);
}

void free_recording(recorder *run) {
    nbp_devices_destroy(&run->devices);
    nbp_profile_destroy(&run->profile);
}

nbp_device_work work_at(const recorder *run, nbp_site site) {
    nbp_device_work sum = {0};
    for (size_t at = 0; at < run->totals->work.count; at++) {
        nbp_device_work row = run->totals->work.items[at];
        if (row.site == site) {
            row.count += sum.count;
            row.device_ns += sum.device_ns;
            sum = row;
        }
    }
    return sum;
}

int64_t wait_at(const recorder *run, nbp_site site) {
    for (size_t at = 0; at < run->totals->waits.count; at++) {
        if (run->totals->waits.items[at].site == site) {
            return run->totals->waits.items[at].wait_ns;
        }
    }
    return 0;
}

bool has_note(const nbp_profile *profile, const char *words) {
    for (size_t at = 0; at < profile->notes.count; at++) {
        if (strstr(profile->notes.items[at], words)) {
            return true;
        }
    }
    return false;
}
