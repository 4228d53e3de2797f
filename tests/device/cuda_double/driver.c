/* The double of libcuda. */
#include "gpu.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    DEVICES = 2,
    STREAMS = 16
};

static struct CUctx_st {
    bool is_alive;
    _Atomic int64_t free_ns[STREAMS];
} contexts[DEVICES];

const gpu_tool *gpu_current_tool;
int gpu_violations, gpu_context_waits;
int gpu_driver_version = CUDA_VERSION;
bool gpu_is_capturing;
CUresult gpu_sticky_error;
_Thread_local bool gpu_in_callback;

static bool is_initialised;
static _Thread_local CUcontext pushed;

int64_t gpu_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

void gpu_violate(const char *rule) {
    fprintf(stderr, "violation: %s\n", rule);
    gpu_violations++;
}

CUcontext gpu_context(uint32_t device) {
    if (!is_initialised) {
        gpu_violate("a context was used before cuInit");
    }
    contexts[device].is_alive = true;
    return &contexts[device];
}

uint32_t gpu_device_of(CUcontext context) {
    return (uint32_t)(context - contexts);
}

void gpu_destroy_context(uint32_t device) {
    gpu_wait(device);
    if (gpu_current_tool) {
        gpu_current_tool->on_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                                      &contexts[device]);
    }
    contexts[device].is_alive = false;
}

gpu_call gpu_enter_call(gpu_call call) {
    /* Near the end of the range, so that the ids wrap. */
    static _Atomic uint32_t last_id = UINT32_MAX - 20;
    while (!call.correlation) {
        call.correlation = ++last_id;
    }
    if (gpu_current_tool) {
        gpu_current_tool->on_call(&call, CUPTI_API_ENTER);
    }
    return call;
}

gpu_call gpu_enter(CUpti_CallbackDomain domain, uint32_t function, CUcontext context,
                   const gpu_call *outer) {
    return gpu_enter_call(
        (gpu_call){domain, function, outer ? outer->correlation : 0, context, .graph = 0});
}

void gpu_leave(gpu_call *call) {
    if (gpu_current_tool) {
        gpu_current_tool->on_call(call, CUPTI_API_EXIT);
    }
}

void gpu_submit(const gpu_call *call, gpu_work work, int64_t duration_ns) {
    CUcontext context = gpu_context(work.device);
    if (gpu_is_capturing) {
        if (gpu_current_tool) {
            gpu_current_tool->on_resource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, context);
        }
        return;
    }
    int64_t now_ns = gpu_now_ns(), free_ns = context->free_ns[work.stream];
    work.start_ns = free_ns > now_ns ? free_ns : now_ns;
    context->free_ns[work.stream] = work.end_ns = work.start_ns + duration_ns;
    if (gpu_current_tool) {
        gpu_current_tool->on_work(call, &work);
    }
}

void gpu_delay(const gpu_call *call, CUpti_ActivityOverheadKind cause, int64_t duration_ns) {
    int64_t start_ns = gpu_now_ns();
    while (gpu_now_ns() < start_ns + duration_ns) {
        nanosleep(&(struct timespec){0, 100000}, NULL);
    }
    if (gpu_current_tool) {
        gpu_current_tool->on_overhead(call, cause, start_ns, start_ns + duration_ns);
    }
}

void gpu_wait(uint32_t device) {
    for (size_t stream = 0; stream < STREAMS; stream++) {
        while (gpu_now_ns() < contexts[device].free_ns[stream]) {
            nanosleep(&(struct timespec){0, 100000}, NULL);
        }
    }
}

int64_t gpu_stream_free_ns(uint32_t device, uint32_t stream) {
    int64_t now_ns = gpu_now_ns(), free_ns = contexts[device].free_ns[stream];
    return free_ns > now_ns ? free_ns : now_ns;
}

void gpu_release(uint32_t device, uint32_t stream) {
    contexts[device].free_ns[stream] = 0;
}

static CUresult status(void) {
    if (gpu_in_callback) {
        gpu_violate("the driver was called from a CUPTI callback");
    }
    return is_initialised ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuInit(unsigned flags) {
    is_initialised = !flags;
    return status();
}

CUresult cuDriverGetVersion(int *version) {
    *version = gpu_driver_version;
    return CUDA_SUCCESS;
}

/* It has an address of its own, as what cuGetProcAddress gives may. */
static CUresult init_by_address(unsigned flags) {
    return cuInit(flags);
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *result) {
    (void)version, (void)flags;
    *function = strcmp(name, "cuInit") == 0               ? (void *)init_by_address
                : strcmp(name, "cuGetProcAddress") == 0   ? (void *)cuGetProcAddress
                : strcmp(name, "cuDriverGetVersion") == 0 ? (void *)cuDriverGetVersion
                                                          : NULL;
    if (result) {
        *result = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    }
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    *name = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count) {
    *count = DEVICES;
    return status();
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return status();
}

CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
    snprintf(name, (size_t)room, "Double %c", 'A' + device);
    return status();
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active) {
    *flags = 0;
    *is_active = contexts[device].is_alive;
    return status();
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    if (!contexts[device].is_alive) {
        gpu_violate("a context was created");
    }
    *context = &contexts[device];
    return status();
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    return contexts[device].is_alive ? status() : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    if (!context->is_alive || pushed) {
        gpu_violate("a destroyed context was pushed, or one was not popped");
    }
    pushed = context;
    return status();
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    *context = pushed;
    pushed = NULL;
    return status();
}

CUresult cuCtxSynchronize(void) {
    if (gpu_is_capturing) {
        gpu_violate("a context was synchronised during a capture");
    }
    gpu_call call = gpu_enter(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
                              pushed, NULL);
    gpu_context_waits++;
    gpu_wait(gpu_device_of(pushed));
    gpu_leave(&call);
    return gpu_sticky_error;
}
