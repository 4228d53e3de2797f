/* A simulated machine with two GPUs, shared by the doubles of libcuda, libcudart and libcupti.
 *
 * Work takes the time that the test asks for, in order on each stream. Whatever the documentation
 * forbids is counted in `gpu_violations`. */
#ifndef NBP_TESTS_DEVICE_CUDA_DOUBLE_GPU_H
#define NBP_TESTS_DEVICE_CUDA_DOUBLE_GPU_H

#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <cupti_runtime_cbid.h>
#include <cupti_version.h>

#include <stdbool.h>

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
#endif

enum {
    KINETO_TICKS_PER_NS = 3
};

typedef struct {
    CUpti_ActivityKind kind;
    const char *name;
    CUpti_ActivityMemcpyKind copy_kind;
    CUpti_ActivityMemoryKind destination;
    uint32_t device, stream, node;
    int64_t start_ns, end_ns;
} gpu_work;

typedef struct {
    CUpti_CallbackDomain domain;
    uint32_t function, correlation;
    CUcontext context;
    uint64_t graph; /* the one that it launches: both its handle and its id */
    CUresult status;
    uint64_t scratch[3], start;
    const void *parameters; /* NULL: the graph alone */
} gpu_call;

/* What libcupti plugs into the driver. */
typedef struct {
    void (*on_call)(gpu_call *call, CUpti_ApiCallbackSite site);
    void (*on_work)(const gpu_call *call, const gpu_work *work);
    void (*on_overhead)(const gpu_call *call, CUpti_ActivityOverheadKind cause, int64_t start_ns,
                        int64_t end_ns);
    void (*on_resource)(CUpti_CallbackIdResource event, CUcontext context);
    bool (*has_subscriber)(void);
} gpu_tool;

extern const gpu_tool *gpu_current_tool;
extern int gpu_violations, gpu_context_waits;
extern bool gpu_is_capturing;
extern CUresult gpu_sticky_error;
extern _Thread_local bool gpu_in_callback;

int64_t gpu_now_ns(void);
void gpu_violate(const char *rule);

/* The device's context, which is created on demand. */
CUcontext gpu_context(uint32_t device);
uint32_t gpu_device_of(CUcontext context);
void gpu_destroy_context(uint32_t device);

/* Gives the call a correlation id, unless it has one. */
gpu_call gpu_enter_call(gpu_call call);
gpu_call gpu_enter(CUpti_CallbackDomain domain, uint32_t function, CUcontext context,
                   const gpu_call *outer);
void gpu_leave(gpu_call *call);
void gpu_submit(const gpu_call *call, gpu_work work, int64_t duration_ns);

/* Keeps the caller inside the driver for that long. */
void gpu_delay(const gpu_call *call, CUpti_ActivityOverheadKind cause, int64_t duration_ns);
void gpu_wait(uint32_t device);

/* When the stream's pending work ends; now, if it has none. */
int64_t gpu_stream_free_ns(uint32_t device, uint32_t stream);

/* Ends the pending work of a stream at once. */
void gpu_release(uint32_t device, uint32_t stream);

#endif
