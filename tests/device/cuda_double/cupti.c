/* The double of libcupti: the V1 interface, and what V2 shares with it. */
#include "tracing.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define V1(call) (uses_interface(1) ? (call) : CUPTI_ERROR_NOT_COMPATIBLE)

/* For the tests. */
uint32_t reported_version = RELEASE;

CUptiResult cuptiGetVersion(uint32_t *version) {
    if (RELEASE / 100 == 1302 && getenv("DOUBLE_DRIVER_LACKS_TABLES")) {
        raise(SIGSEGV);
    }
    *version = reported_version;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **name) {
    *name = result == CUPTI_ERROR_NOT_COMPATIBLE ? "CUPTI_ERROR_NOT_COMPATIBLE" : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

/* The real library of CUDA 12 answers this without a driver, and CUDA 13 keeps its ids. */
CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    static __typeof__(cuptiGetCallbackName) *real;
    if (!real) {
        real = dlsym(dlopen(REAL_CUPTI, RTLD_LAZY), "cuptiGetCallbackName");
    }
    return real(domain, id, name);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *user) {
    (void)user;
    return subscribe(handle, callback, "CUPTI", false);
}

static CUptiResult check_handle(CUpti_SubscriberHandle handle) {
    if (!handle || !handle->subscriber) {
        gpu_violate("a handle is not a subscriber's");
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    pthread_mutex_lock(&lock);
    CUptiResult status = check_handle(handle);
    if (!status && cupti_interface == 2) {
        memset(handle, 0, sizeof *handle);
    } else if (!status) {
        handle->subscriber = NULL;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

/* The records that were not flushed are lost. */
CUptiResult cuptiFinalize(void) {
    pthread_mutex_lock(&lock);
    memset(clients, 0, sizeof clients);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

void cupti_fail(const char *message) {
    call_back(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR,
              &(CUpti_StateData){.notification = {CUPTI_ERROR_OUT_OF_MEMORY, message}});
    cuptiFinalize();
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    CUptiResult status = check_handle(handle);
    if (!status) {
        handle->has_callback[domain][id] = enable;
    }
    return status;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    if (!uses_interface(1)) {
        return CUPTI_ERROR_NOT_COMPATIBLE;
    }
    if (clients->buffer_count) {
        gpu_violate("the callbacks were replaced while a buffer was out");
    }
    clients->request = request;
    clients->complete = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
    if (!uses_interface(1)) {
        return CUPTI_ERROR_NOT_COMPATIBLE;
    }
    if (clients->is_enabled[CUPTI_ACTIVITY_KIND_RUNTIME]) {
        gpu_violate("the clock was replaced while a profile was running");
    }
    misclocked_kernels = clock == registered_clock ? misclocked_kernels + 1 : 0;
    registered_clock = clock;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    *timestamp = read_clock();
    return cupti_interface == 2 ? CUPTI_ERROR_NOT_COMPATIBLE : CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size,
                                      void *value) {
    (void)size;
    if (attribute == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER && uses_interface(1)) {
        has_buffer_per_thread = *(uint8_t *)value;
    }
    return V1(CUPTI_SUCCESS);
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    return V1(set_kind(clients, kind, true));
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    return V1(set_kind(clients, kind, false));
}

#if RELEASE >= 21
CUptiResult cuptiGetGraphExecId(CUgraphExec graph, uint32_t *id) {
    *id = (uint32_t)(uintptr_t)graph;
    return CUPTI_SUCCESS;
}
#endif

#if RELEASE >= 23
CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t enable) {
    return V1(trace_function(clients, CUPTI_CB_DOMAIN_DRIVER_API, id, enable));
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t enable) {
    return V1(trace_function(clients, CUPTI_CB_DOMAIN_RUNTIME_API, id, enable));
}
#endif

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    deliver(false, flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t valid_bytes, CUpti_Activity **item) {
    return V1(next_record(bytes, valid_bytes, item));
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    return V1(context || stream ? CUPTI_ERROR_INVALID_PARAMETER : take_dropped_count(count));
}
