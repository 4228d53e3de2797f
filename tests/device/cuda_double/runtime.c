/* The double of libcudart. Tests call it through ctypes; each function makes the calls that the
 * real runtime would, into itself and then into the driver. */
#include "gpu.h"

#include <cupti.h>
#include <dlfcn.h>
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
    uint64_t graph;
    CUresult status;
    CUpti_ActivityOverheadKind delay_cause;
    int64_t delay_ns;
} request;

/* For the tests: how long the latest call was blocked, and how long all of it took. */
int64_t last_blocked_ns, last_call_ns;

/* As NVIDIA's runtime does at its first call. */
static void initialise(void) {
    __typeof__(cuGetProcAddress) *look_up =
        dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuGetProcAddress_v2");
    __typeof__(cuInit) *init;
    look_up("cuGetProcAddress", (void **)&look_up, 12000, 0, NULL);
    look_up("cuInit", (void **)&init, 2000, 0, NULL);
    init(0);
}

static CUcontext context_of(uint32_t device) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise);
    return gpu_context(device);
}

/* As a library that is linked to the driver does. */
void initialise_through_import(void) {
    cuInit(0);
}

static void perform(request asked) {
    gpu_call call = {.context = context_of(asked.work.device), .graph = asked.graph};
    int64_t called_ns = gpu_now_ns();
    call.domain = CUPTI_CB_DOMAIN_RUNTIME_API;
    call.function = asked.runtime_function;
    gpu_call outer = gpu_enter_call(call);
    call.domain = CUPTI_CB_DOMAIN_DRIVER_API;
    call.function = asked.driver_function;
    call.correlation = shares_ids ? outer.correlation : 0;
    gpu_call inner = gpu_enter_call(call);
    int64_t entered_ns = gpu_now_ns();
    if (asked.delay_ns) {
        gpu_delay(&inner, asked.delay_cause, asked.delay_ns);
    }
    for (; (int)asked.work.node < asked.count; asked.work.node++) {
        gpu_submit(&inner, asked.work, asked.duration_ns);
    }
    if (asked.blocks) {
        gpu_wait(asked.work.device);
    }
    last_blocked_ns = gpu_now_ns() - entered_ns;
    inner.status = outer.status = asked.status;
    gpu_leave(&inner);
    gpu_leave(&outer);
    last_call_ns = gpu_now_ns() - called_ns;
}

static gpu_work kernel(const char *name, uint32_t device, uint32_t stream) {
    return (gpu_work){CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, name, .device = device,
                      .stream = stream};
}

void launch_on(const char *name, int duration_ns, uint32_t device, uint32_t stream) {
    perform((request){RUNTIME(cudaLaunchKernel_v7000), DRIVER(cuLaunchKernel),
                      kernel(name, device, stream), 1, duration_ns, .blocks = false});
}

void launch(const char *name, int duration_ns) {
    launch_on(name, duration_ns, 0, 7);
}

/* As NCCL's receive does while no peer sends: it lasts, for a minute, until gpu_release(0, 7). */
void launch_receive(void) {
    perform((request){RUNTIME(cudaLaunchKernel_v7000), DRIVER(cuLaunchKernel),
                      kernel("receive", 0, 7), 1, INT64_C(60000000000), .blocks = false});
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

/* A graph without nodes stands for a launch that fails. */
void launch_graph(int graph, int node_count, int duration_ns) {
    perform((request){RUNTIME(cudaGraphLaunch_v10000), DRIVER(cuGraphLaunch), kernel("node", 0, 7),
                      node_count, duration_ns, .graph = (uint64_t)graph,
                      .status = node_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE});
}

static void launch_after(CUpti_ActivityOverheadKind cause, int delay_ns) {
    perform((request){RUNTIME(cudaLaunchKernel_v7000), DRIVER(cuLaunchKernel), kernel("late", 0, 7),
                      1, 10, .delay_cause = cause, .delay_ns = delay_ns});
}

void launch_into_full_queue(int stall_ns) {
    launch_after(CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL, stall_ns);
}

void launch_after_loading(int load_ns) {
    launch_after(CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING, load_ns);
}

void upload_into_full_queue(int stall_ns) {
    perform((request){RUNTIME(cudaMemcpy_v3020), DRIVER(cuMemcpyHtoD_v2),
                      (gpu_work){.kind = CUPTI_ACTIVITY_KIND_MEMCPY}, 1, 10, true,
                      .delay_cause = CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL,
                      .delay_ns = stall_ns});
}

/* XLA learns from this that work has ended, while Python waits for XLA. */
void launch_host_callback(void) {
    perform((request){RUNTIME(cudaLaunchHostFunc_v10000), DRIVER(cuLaunchHostFunc), .count = 0});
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
    perform((request){RUNTIME(cudaMemcpy_v3020), DRIVER(cuMemcpyHtoD_v2), copy, 1, duration_ns,
                      .blocks = true});
}

/* cudaMemcpyAsync returns early only when the host's memory is pinned. */
void download_async(int duration_ns, int is_pinned) {
    gpu_work copy = {CUPTI_ACTIVITY_KIND_MEMCPY, .copy_kind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
                     .destination = is_pinned ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                                              : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE};
    perform((request){RUNTIME(cudaMemcpyAsync_v3020), DRIVER(cuMemcpyDtoHAsync_v2), copy, 1,
                      duration_ns, .blocks = !is_pinned});
}

void copy_to_peer(int duration_ns) {
    gpu_work copy = {CUPTI_ACTIVITY_KIND_MEMCPY2, .copy_kind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP};
    perform((request){RUNTIME(cudaMemcpyPeerAsync_v4000), DRIVER(cuMemcpyPeerAsync), copy, 1,
                      duration_ns, .blocks = false});
}

void fill(int duration_ns) {
    perform((request){RUNTIME(cudaMemsetAsync_v3020), DRIVER(cuMemsetD8Async),
                      (gpu_work){.kind = CUPTI_ACTIVITY_KIND_MEMSET}, 1, duration_ns,
                      .blocks = false});
}

void synchronize(void) {
    perform((request){RUNTIME(cudaStreamSynchronize_v3020), DRIVER(cuStreamSynchronize),
                      .blocks = true});
}

static void call_driver(uint32_t runtime_function, uint32_t function, const void *parameters,
                        CUresult status) {
    gpu_call outer = gpu_enter(CUPTI_CB_DOMAIN_RUNTIME_API, runtime_function, context_of(0), NULL);
    gpu_call inner = gpu_enter_call((gpu_call){CUPTI_CB_DOMAIN_DRIVER_API, function,
                                               .context = outer.context, .parameters = parameters});
    inner.status = outer.status = status;
    gpu_leave(&inner);
    gpu_leave(&outer);
}

/* The test chooses the addresses. The device has no room for a gigabyte. */
void allocate(int address, int size_bytes) {
    call_driver(RUNTIME(cudaMalloc_v3020), DRIVER(cuMemAlloc_v2),
                &(cuMemAlloc_v2_params){&(CUdeviceptr){address}, size_bytes},
                size_bytes < 1000000000 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
}

void allocate_async(int address, int size_bytes) {
    call_driver(RUNTIME(cudaMallocAsync_v11020), DRIVER(cuMemAllocAsync),
                &(cuMemAllocAsync_params){&(CUdeviceptr){address}, size_bytes, NULL}, CUDA_SUCCESS);
}

/* Each row takes a multiple of 512 bytes. */
void allocate_rows(int address, int width_bytes, int rows) {
    size_t pitch_bytes = (width_bytes + 511) & ~511;
    call_driver(
        RUNTIME(cudaMallocPitch_v3020), DRIVER(cuMemAllocPitch_v2),
        &(cuMemAllocPitch_v2_params){&(CUdeviceptr){address}, &pitch_bytes, width_bytes, rows, 4},
        CUDA_SUCCESS);
}

void release(int address) {
    call_driver(RUNTIME(cudaFree_v3020), DRIVER(cuMemFree_v2), &(cuMemFree_v2_params){address},
                CUDA_SUCCESS);
}
