#include "tracer/device/cuda/driver.h"

#include "base/pthreads.h"
#include "tracer/device/ledger.h"
#include "tracer/device/pause.h"

#include <stdatomic.h>
#include <stdlib.h>

static bool check(const nbp_cuda_driver *driver, int status, nbp_error *error) {
    const char *name = NULL;
    if (status) {
        driver->cuGetErrorName(status, &name);
    }
    return !status || nbp_fail(error, NBP_ERROR_SYSTEM, "the NVIDIA driver reports %s (%d)",
                               name ? name : "an error", status);
}

int nbp_cuda_device_count(const nbp_cuda_driver *driver) {
    int count = 0;
    return driver->cuDeviceGetCount(&count) ? 0 : count;
}

int nbp_cuda_driver_version(const nbp_cuda_driver *driver) {
    int version = 0;
    return driver->cuDriverGetVersion(&version) ? 0 : version;
}

void nbp_cuda_device_name(const nbp_cuda_driver *driver, int ordinal, nbp_text *name) {
    char model[256] = "GPU";
    int device;
    if (!driver->cuDeviceGet(&device, ordinal)) {
        driver->cuDeviceGetName(model, sizeof model - 1, device);
    }
    nbp_text_format(name, "%s (cuda:%d)", model, ordinal);
}

bool nbp_cuda_describe_devices(const nbp_cuda_driver *driver, nbp_text *found, nbp_error *error) {
    if (!check(driver, driver->cuInit(0), error)) {
        return false;
    }
    int count = nbp_cuda_device_count(driver);
    for (int ordinal = 0; ordinal < count; ordinal++) {
        nbp_text_add(found, ordinal ? ", " : "");
        nbp_cuda_device_name(driver, ordinal, found);
    }
    return count || nbp_fail(error, NBP_ERROR_SYSTEM, "the NVIDIA driver sees no GPU");
}

/* cuCtxSynchronize can block for ever, as behind a receive that no peer matches, and no signal ends
 * it. So it runs on a thread that can be left behind. */
typedef struct {
    const nbp_cuda_driver *driver;
    void *context;
    int status;
    atomic_bool has_one_owner; /* the thread or its starter has let go, and the other frees this */
} context_wait;

static void *synchronize(void *argument) {
    context_wait *wait = argument;
    wait->status = wait->driver->cuCtxPushCurrent_v2(wait->context);
    if (!wait->status) {
        wait->status = wait->driver->cuCtxSynchronize();
        wait->driver->cuCtxPopCurrent_v2(&wait->context);
    }
    if (atomic_exchange(&wait->has_one_owner, true)) {
        free(wait);
    }
    return NULL;
}

bool nbp_cuda_await_context(const nbp_cuda_driver *driver, void *context, nbp_error *error) {
    pthread_t thread;
    context_wait *wait = malloc(sizeof *wait);
    if (wait) {
        *wait = (context_wait){.driver = driver, .context = context};
    }
    if (!wait || nbp_pthread_create(&thread, synchronize, wait) != 0) {
        nbp_error_set(error, NBP_ERROR_SYSTEM, "no thread could be started for it");
        free(wait);
        return true;
    }
    bool is_interrupted = false;
    for (int64_t start_ns = nbp_monotonic_ns(); !wait->has_one_owner && !is_interrupted;) {
        is_interrupted = !nbp_device_pause(nbp_monotonic_ns() - start_ns);
    }
    if (atomic_exchange(&wait->has_one_owner, true)) {
        pthread_join(thread, NULL);
        check(driver, wait->status, error);
        free(wait);
    } else {
        pthread_detach(thread);
    }
    return !is_interrupted;
}

bool nbp_cuda_await_primary_contexts(const nbp_cuda_driver *driver, nbp_error *error) {
    bool awaited = true;
    for (int ordinal = nbp_cuda_device_count(driver); awaited && ordinal-- > 0;) {
        int device, is_active = 0;
        unsigned flags;
        void *context;
        if (!driver->cuDeviceGet(&device, ordinal) &&
            !driver->cuDevicePrimaryCtxGetState(device, &flags, &is_active) && is_active &&
            !driver->cuDevicePrimaryCtxRetain(&context, device)) {
            awaited = nbp_cuda_await_context(driver, context, error);
            driver->cuDevicePrimaryCtxRelease_v2(device);
        }
    }
    return awaited;
}
