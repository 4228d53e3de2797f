/* The part of libcuda's double that a program without the runtime calls: modules, memory, launches,
 * graphs and events. The GPU is like an H100, and its one kernel lasts as many nanoseconds as its
 * parameter says. As on hardware, events also time the gaps around the work.
 *
 * `nbprof doctor --check` runs in a child process, so tests steer this through the environment:
 *   GPU_PTX_FILE         where to write the module that is loaded
 *   GPU_EVENT_PERCENT    how much more time the events report than has passed
 *   GPU_LAUNCH_DELAY_MS  how long the host takes to launch a copy
 *   GPU_ALLOCATION       "fails", "crashes" or "hangs" */
#include "gpu.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#undef cuEventElapsedTime /* CUDA 13 keeps the older name beside its own */

#define DRIVER(name) CUPTI_DRIVER_TRACE_CBID_##name

enum {
    STREAM = 7, /* every stream is the runtime's */
    BYTES_PER_NS = 3000,
    EVENT_GAP_NS = 10000,
    MAX_EVENTS = 64,
    MAX_NODES = 8
};

static struct CUevent_st { int64_t time_ns; } events[MAX_EVENTS];

static struct CUgraph_st {
    int64_t durations_ns[MAX_NODES];
    size_t node_count;
} graph; /* the latest capture, which is what every launch runs */

static size_t event_count, graph_count, allocated_bytes;
static uint32_t device;

static long setting(const char *name) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : 0;
}

static CUresult submit(uint32_t function, gpu_work work, int64_t duration_ns) {
    work.device = device;
    work.stream = STREAM;
    gpu_call call = gpu_enter(CUPTI_CB_DOMAIN_DRIVER_API, function, gpu_context(device), NULL);
    gpu_submit(&call, work, duration_ns);
    gpu_leave(&call);
    return CUDA_SUCCESS;
}

static gpu_work kernel(uint32_t node) {
    return (gpu_work){CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "spin", .device = device,
                      .stream = STREAM, .node = node};
}

CUresult cuCtxSetCurrent(CUcontext context) {
    device = context ? gpu_device_of(context) : 0;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    const char *path = getenv("GPU_PTX_FILE");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (file) {
        fputs(image, file);
        fclose(file);
    }
    *module = (CUmodule)image;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    char entry[64];
    snprintf(entry, sizeof entry, ".entry %s(", name);
    *function = (CUfunction)strstr((const char *)module, entry);
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuDeviceTotalMem(size_t *size_bytes, CUdevice which) {
    (void)which;
    *size_bytes = UINT64_C(80) << 30;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size_bytes) {
    const char *fault = getenv("GPU_ALLOCATION");
    if (fault && strcmp(fault, "crashes") == 0) {
        raise(SIGSEGV);
    } else if (fault && strcmp(fault, "hangs") == 0) {
        pause();
    }
    *address = 0;
    allocated_bytes = size_bytes;
    return fault ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    *stream = (CUstream)&device;
    return flags > CU_STREAM_NON_BLOCKING ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra) {
    (void)shared_bytes, (void)stream;
    if (!function || !(grid_x && grid_y && grid_z && block_x && block_y && block_z) || extra) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    if (gpu_is_capturing) {
        graph.durations_ns[graph.node_count++] = *(int64_t *)parameters[0];
    }
    return submit(DRIVER(cuLaunchKernel), kernel(0), *(int64_t *)parameters[0]);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size_bytes, CUstream stream) {
    (void)stream;
    if (from + size_bytes > to || to + size_bytes > allocated_bytes) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    usleep((useconds_t)(1000 * setting("GPU_LAUNCH_DELAY_MS")));
    gpu_work copy = {CUPTI_ACTIVITY_KIND_MEMCPY, .copy_kind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOD,
                     .destination = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE};
    int64_t duration_ns = (int64_t)(2 * size_bytes / BYTES_PER_NS);
    return submit(DRIVER(cuMemcpyDtoDAsync_v2), copy, duration_ns);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size_bytes, CUstream stream) {
    (void)value, (void)stream;
    if (to + size_bytes > allocated_bytes) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    int64_t duration_ns = (int64_t)(size_bytes / BYTES_PER_NS);
    return submit(DRIVER(cuMemsetD8Async), (gpu_work){.kind = CUPTI_ACTIVITY_KIND_MEMSET},
                  duration_ns);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    (void)mode;
    graph.node_count = 0;
    gpu_is_capturing = stream;
    return stream ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *captured) {
    (void)stream;
    gpu_is_capturing = false;
    *captured = &graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *ready, CUgraph captured,
                                     unsigned long long flags) {
    (void)flags;
    *ready = (CUgraphExec)++graph_count;
    return captured == &graph ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphLaunch(CUgraphExec ready, CUstream stream) {
    (void)stream;
    gpu_call call =
        gpu_enter_call((gpu_call){CUPTI_CB_DOMAIN_DRIVER_API, DRIVER(cuGraphLaunch),
                                  .context = gpu_context(device), .graph = (uintptr_t)ready});
    for (uint32_t node = 0; node < graph.node_count; node++) {
        gpu_submit(&call, kernel(node), graph.durations_ns[node]);
    }
    gpu_leave(&call);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    *event = &events[event_count++ % MAX_EVENTS];
    return flags & CU_EVENT_DISABLE_TIMING ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    (void)stream;
    event->time_ns = gpu_stream_free_ns(device, STREAM);
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
    return gpu_now_ns() >= event->time_ns ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event) {
    while (cuEventQuery(event)) {
        usleep(100);
    }
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *elapsed_ms, CUevent start, CUevent end) {
    int64_t elapsed_ns = end->time_ns - start->time_ns + EVENT_GAP_NS;
    *elapsed_ms = (float)(elapsed_ns * (100 + setting("GPU_EVENT_PERCENT"))) / 1e8F;
    return cuEventQuery(end);
}
