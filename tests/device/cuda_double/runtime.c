/* The double of libcudart. Tests call it through ctypes; each function makes the calls that the
 * real runtime would, into itself and then into the driver. */
#include "gpu.h"

#include <pthread.h>

#define RUNTIME(name) CUPTI_RUNTIME_TRACE_CBID_##name
#define DRIVER(name) CUPTI_DRIVER_TRACE_CBID_##name

/* Whether the driver's call gets the id of the runtime's. The documentation leaves it open. */
bool shares_ids = true;

typedef struct {
    uint32_t runtime_function, driver_function;
    gpu_work work;
    int count;
    int64_t duration_ns;
    bool blocks;
} request;

static void perform(request asked) {
    CUcontext context = gpu_context(asked.work.device);
    gpu_call outer = gpu_enter(CUPTI_CB_DOMAIN_RUNTIME_API, asked.runtime_function, context, NULL);
    gpu_call inner = gpu_enter(CUPTI_CB_DOMAIN_DRIVER_API, asked.driver_function, context,
                               shares_ids ? &outer : NULL);
    for (int at = 0; at < asked.count; at++) {
        gpu_submit(&inner, asked.work, asked.duration_ns);
    }
    if (asked.blocks) {
        gpu_wait(asked.work.device);
    }
    gpu_leave(&inner);
    gpu_leave(&outer);
}

static gpu_work kernel(const char *name, uint32_t device, uint32_t stream) {
    return (gpu_work){CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, name, .device = device,
                      .stream = stream};
}

void launch_on(const char *name, int duration_ns, uint32_t device, uint32_t stream) {
    perform((request){RUNTIME(cudaLaunchKernel_v7000), DRIVER(cuLaunchKernel),
                      kernel(name, device, stream), 1, duration_ns, false});
}

void launch(const char *name, int duration_ns) {
    launch_on(name, duration_ns, 0, 7);
}

/* As NCCL's receive does while no peer sends: it lasts, for a minute, until gpu_release(0, 7). */
void launch_receive(void) {
    perform((request){RUNTIME(cudaLaunchKernel_v7000), DRIVER(cuLaunchKernel),
                      kernel("receive", 0, 7), 1, INT64_C(60000000000), false});
}

static void launch_in_driver(uint32_t function, const char *name, int duration_ns) {
    gpu_call call = gpu_enter(CUPTI_CB_DOMAIN_DRIVER_API, function, gpu_context(0), NULL);
    gpu_submit(&call, kernel(name, 0, 7), duration_ns);
    gpu_leave(&call);
}

/* As Triton and CuPy do. */
void launch_without_runtime(const char *name, int duration_ns) {
    launch_in_driver(DRIVER(cuLaunchKernelEx), name, duration_ns);
}

/* A kernel that the driver runs for itself. */
void load_module(int duration_ns) {
    launch_in_driver(DRIVER(cuModuleLoad), "initialiser", duration_ns);
}

static void *launch_backward(void *duration_ns) {
    launch("backward", *(int *)duration_ns);
    return NULL;
}

/* As autograd does. */
void launch_from_native_thread(int duration_ns) {
    pthread_t thread;
    pthread_create(&thread, NULL, launch_backward, &duration_ns);
    pthread_join(thread, NULL);
}

void launch_graph(int node_count, int duration_ns) {
    perform((request){RUNTIME(cudaGraphLaunch_v10000), DRIVER(cuGraphLaunch), kernel("node", 0, 7),
                      node_count, duration_ns, false});
}

void begin_capture(void) {
    perform((request){RUNTIME(cudaStreamBeginCapture_v10000), DRIVER(cuStreamBeginCapture_v2),
                      .count = 0});
    gpu_is_capturing = true;
}

void end_capture(void) {
    perform(
        (request){RUNTIME(cudaStreamEndCapture_v10000), DRIVER(cuStreamEndCapture), .count = 0});
    gpu_is_capturing = false;
}

void upload(int duration_ns) {
    gpu_work copy = {CUPTI_ACTIVITY_KIND_MEMCPY, .copy_kind = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
                     .destination = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE};
    perform(
        (request){RUNTIME(cudaMemcpy_v3020), DRIVER(cuMemcpyHtoD_v2), copy, 1, duration_ns, true});
}

/* cudaMemcpyAsync returns early only when the host's memory is pinned. */
void download_async(int duration_ns, int is_pinned) {
    gpu_work copy = {CUPTI_ACTIVITY_KIND_MEMCPY, .copy_kind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
                     .destination = is_pinned ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                                              : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE};
    perform((request){RUNTIME(cudaMemcpyAsync_v3020), DRIVER(cuMemcpyDtoHAsync_v2), copy, 1,
                      duration_ns, !is_pinned});
}

void copy_to_peer(int duration_ns) {
    gpu_work copy = {CUPTI_ACTIVITY_KIND_MEMCPY2, .copy_kind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP};
    perform((request){RUNTIME(cudaMemcpyPeerAsync_v4000), DRIVER(cuMemcpyPeerAsync), copy, 1,
                      duration_ns, false});
}

void fill(int duration_ns) {
    perform((request){RUNTIME(cudaMemsetAsync_v3020), DRIVER(cuMemsetD8Async),
                      (gpu_work){.kind = CUPTI_ACTIVITY_KIND_MEMSET}, 1, duration_ns, false});
}

void synchronize(void) {
    perform((request){RUNTIME(cudaStreamSynchronize_v3020), DRIVER(cuStreamSynchronize),
                      .blocks = true});
}
