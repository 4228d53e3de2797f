/* The work that `nbprof doctor --check` puts on a device, timed by the device's own timers.
 *
 * A workload calls the vendor's library as any program would, and shares no code with the back end
 * that it checks. Its state is global: one device is open at a time. One thread; no GIL. */
#ifndef NBP_TRACER_DEVICE_CHECK_WORKLOAD_H
#define NBP_TRACER_DEVICE_CHECK_WORKLOAD_H

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    char name[256];
    const char *const *tasks; /* the names of what it can launch, such as "copy" */
    size_t task_count;
} nbp_workload_device;

typedef struct {
    int64_t elapsed_ns;
    bool has_host_delay; /* the device ran out of work before the launch, and that was timed too */
} nbp_workload_reading;

typedef struct {
    const char *back_end;

    /* Loads the vendor's library. Call it first. */
    bool (*count_devices)(size_t *count, nbp_error *error);

    /* Builds the kernels and allocates the memory. Call `close` even if it fails. */
    bool (*open)(size_t index, nbp_workload_device *device, nbp_error *error);

    /* Gives the device other work, where the timers would otherwise count the next launch's delay
     * on the host. May be NULL. */
    bool (*keep_busy)(nbp_error *error);

    /* Starts one task, and does not wait for it. */
    bool (*launch)(size_t task, nbp_error *error);

    /* Waits for the latest task, and reads its time from the device. */
    bool (*read_timers)(nbp_workload_reading *reading, nbp_error *error);

    void (*close)(void);
} nbp_workload;

extern const nbp_workload nbp_cuda_workload, nbp_opencl_workload;

/* For a table of X(name, result, parameters): declares a member of `api`, and looks it up. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration cannot stand in parentheses. */
#define NBP_WORKLOAD_MEMBER(name, result, parameters) result(*name) parameters;
#define NBP_WORKLOAD_LOOK_UP(name, result, parameters)                                             \
    if (!library || !(api.name = dlsym(library, #name))) {                                         \
        return nbp_fail(error, NBP_ERROR_SYSTEM, "%s", dlerror());                                 \
    }

#endif
