/* A graph, a kernel, a copy and a fill, between CUDA events. Needs only the driver.
 *
 * CUPTI times the work alone. Two events also count the gaps around it: some microseconds on the
 * device, and any time in which the stream waits for the host to launch. So the launches queue up
 * behind another kernel, and each piece of work lasts a millisecond or more on any GPU. */
#include "tracer/device/check/workload.h"

#include "base/array.h"

#include <dlfcn.h>
#include <stdio.h>

/* From cuda.h, by the names that every driver of CUDA 12 and 13 exports. */
#define FUNCTIONS(X)                                                                               \
    X(cuInit, int, (unsigned))                                                                     \
    X(cuGetErrorName, int, (int, const char **))                                                   \
    X(cuDeviceGetCount, int, (int *))                                                              \
    X(cuDeviceGet, int, (int *, int))                                                              \
    X(cuDeviceGetName, int, (char *, int, int))                                                    \
    X(cuDeviceTotalMem_v2, int, (size_t *, int))                                                   \
    X(cuDevicePrimaryCtxRetain, int, (void **, int))                                               \
    X(cuDevicePrimaryCtxRelease_v2, int, (int))                                                    \
    X(cuCtxSetCurrent, int, (void *))                                                              \
    X(cuModuleLoadData, int, (void **, const void *))                                              \
    X(cuModuleGetFunction, int, (void **, void *, const char *))                                   \
    X(cuMemAlloc_v2, int, (uint64_t *, size_t))                                                    \
    X(cuStreamCreate, int, (void **, unsigned))                                                    \
    X(cuStreamBeginCapture_v2, int, (void *, int))                                                 \
    X(cuStreamEndCapture, int, (void *, void **))                                                  \
    X(cuGraphInstantiateWithFlags, int, (void **, void *, unsigned long long))                     \
    X(cuGraphLaunch, int, (void *, void *))                                                        \
    X(cuLaunchKernel, int,                                                                         \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *,       \
       void **, void **))                                                                          \
    X(cuMemcpyDtoDAsync_v2, int, (uint64_t, uint64_t, size_t, void *))                             \
    X(cuMemsetD8Async, int, (uint64_t, unsigned char, size_t, void *))                             \
    X(cuEventCreate, int, (void **, unsigned))                                                     \
    X(cuEventRecord, int, (void *, void *))                                                        \
    X(cuEventQuery, int, (void *))                                                                 \
    X(cuEventSynchronize, int, (void *))                                                           \
    X(cuEventElapsedTime, int, (float *, void *, void *))

/* Spins for a given time, which is then the same on every GPU. The driver compiles it. */
static const char spin_ptx[] = ".version 6.0\n"
                               ".target sm_50\n"
                               ".address_size 64\n"
                               ".visible .entry spin(.param .u64 duration_ns) {\n"
                               "    .reg .u64 %duration, %end, %now;\n"
                               "    .reg .pred %is_early;\n"
                               "    ld.param.u64 %duration, [duration_ns];\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    add.u64 %end, %now, %duration;\n"
                               "again:\n"
                               "    mov.u64 %now, %globaltimer;\n"
                               "    setp.lt.u64 %is_early, %now, %end;\n"
                               "    @%is_early bra again;\n"
                               "    ret;\n"
                               "}\n";

enum {
    BUSY_NS = 100000000,
    KERNEL_NS = 40000000,
    GRAPH_NODES = 4,
    /* A GPU takes 15 to 50 ms to write all its memory, since the larger ones are faster too. */
    MEMORY_FRACTION = 16,
    PAGE_BYTES = 2 << 20
};

enum {
    GRAPH,
    KERNEL,
    COPY,
    FILL
};
static const char *const tasks[] = {"graph", "kernel", "copy", "fill"};

static struct { FUNCTIONS(NBP_WORKLOAD_MEMBER) } api;

typedef struct {
    int device;
    void *context, *stream, *spin, *graph, *start, *end;
    uint64_t memory;
    size_t half_bytes;
    bool was_launch_late;
} open_gpu;

static open_gpu gpu;

static bool check(int status, const char *function, nbp_error *error) {
    const char *name = NULL;
    if (status) {
        api.cuGetErrorName(status, &name);
    }
    return !status || nbp_fail(error, NBP_ERROR_SYSTEM, "%s reports %s (%d)", function,
                               name ? name : "an error", status);
}

#define CALL(function, ...) check(api.function(__VA_ARGS__), #function, error)

static bool count_devices(size_t *count, nbp_error *error) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    FUNCTIONS(NBP_WORKLOAD_LOOK_UP)
    int found = 0;
    bool is_counted = CALL(cuInit, 0) && CALL(cuDeviceGetCount, &found);
    *count = (size_t)found;
    return is_counted;
}

static bool spin(uint64_t duration_ns, nbp_error *error) {
    void *parameters[] = {&duration_ns};
    return CALL(cuLaunchKernel, gpu.spin, 1, 1, 1, 1, 1, 1, 0, gpu.stream, parameters, NULL);
}

static bool keep_busy(nbp_error *error) {
    return spin(BUSY_NS, error);
}

static bool submit(size_t task, nbp_error *error) {
    switch (task) {
    case GRAPH:
        return CALL(cuGraphLaunch, gpu.graph, gpu.stream);
    case KERNEL:
        return spin(KERNEL_NS, error);
    case COPY:
        return CALL(cuMemcpyDtoDAsync_v2, gpu.memory + gpu.half_bytes, gpu.memory, gpu.half_bytes,
                    gpu.stream);
    default:
        return CALL(cuMemsetD8Async, gpu.memory, 1, 2 * gpu.half_bytes, gpu.stream);
    }
}

static bool launch(size_t task, nbp_error *error) {
    bool is_launched = CALL(cuEventRecord, gpu.start, gpu.stream) && submit(task, error) &&
                       CALL(cuEventRecord, gpu.end, gpu.stream);
    gpu.was_launch_late = api.cuEventQuery(gpu.start) == 0; /* the GPU has already passed it */
    return is_launched;
}

static bool read_timers(nbp_workload_reading *reading, nbp_error *error) {
    float elapsed_ms = 0;
    bool is_read = CALL(cuEventSynchronize, gpu.end) &&
                   CALL(cuEventElapsedTime, &elapsed_ms, gpu.start, gpu.end);
    *reading = (nbp_workload_reading){(int64_t)(elapsed_ms * 1e6), gpu.was_launch_late};
    return is_read;
}

static bool allocate(nbp_error *error) {
    size_t total_bytes;
    if (!CALL(cuDeviceTotalMem_v2, &total_bytes, gpu.device)) {
        return false;
    }
    gpu.half_bytes = total_bytes / MEMORY_FRACTION / 2 / PAGE_BYTES * PAGE_BYTES;
    return CALL(cuMemAlloc_v2, &gpu.memory, 2 * gpu.half_bytes);
}

static bool capture_graph(nbp_error *error) {
    void *graph;
    bool is_captured = CALL(cuStreamBeginCapture_v2, gpu.stream, 0);
    for (int node = 0; is_captured && node < GRAPH_NODES; node++) {
        is_captured = spin(KERNEL_NS / GRAPH_NODES, error);
    }
    return is_captured && CALL(cuStreamEndCapture, gpu.stream, &graph) &&
           CALL(cuGraphInstantiateWithFlags, &gpu.graph, graph, 0);
}

/* A task's first launch loads its code, which can wait for the stream. */
static bool warm_up(nbp_error *error) {
    for (size_t task = 0; task < NBP_COUNT(tasks); task++) {
        if (!launch(task, error)) {
            return false;
        }
    }
    return CALL(cuEventSynchronize, gpu.end);
}

static bool open_device(size_t index, nbp_workload_device *device, nbp_error *error) {
    char model[200] = "";
    if (!CALL(cuDeviceGet, &gpu.device, (int)index) ||
        !CALL(cuDeviceGetName, model, sizeof model - 1, gpu.device)) {
        return false;
    }
    *device = (nbp_workload_device){.tasks = tasks, .task_count = NBP_COUNT(tasks)};
    snprintf(device->name, sizeof device->name, "%s (cuda:%zu)", model, index);
    void *module;
    return CALL(cuDevicePrimaryCtxRetain, &gpu.context, gpu.device) &&
           CALL(cuCtxSetCurrent, gpu.context) && CALL(cuModuleLoadData, &module, spin_ptx) &&
           CALL(cuModuleGetFunction, &gpu.spin, module, "spin") &&
           CALL(cuStreamCreate, &gpu.stream, 0) && CALL(cuEventCreate, &gpu.start, 0) &&
           CALL(cuEventCreate, &gpu.end, 0) && allocate(error) && capture_graph(error) &&
           warm_up(error);
}

/* The context's last release frees what is in it. */
static void close_device(void) {
    if (gpu.context) {
        api.cuCtxSetCurrent(NULL);
        api.cuDevicePrimaryCtxRelease_v2(gpu.device);
    }
    gpu = (open_gpu){0};
}

const nbp_workload nbp_cuda_workload = {"cuda", count_devices, open_device, keep_busy,
                                        launch, read_timers,   close_device};
