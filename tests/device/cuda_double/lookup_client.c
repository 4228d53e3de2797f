/* The double of the profilers in XLA and Proton. Both get CUPTI's functions from dlsym when they
 * first need them, and keep them in variables. XLA prefers V2, and both finalise CUPTI after using
 * V1. After an error, XLA never tries again. */
#include "gpu.h"

#include <dlfcn.h>
#include <stdlib.h>

#define FUNCTION(name)                                                                             \
    ({                                                                                             \
        static __typeof__(name) *kept;                                                             \
        kept ? kept : (kept = dlsym(library, #name));                                              \
    })

static void *library;
static CUpti_SubscriberHandle handle;
static bool is_v2, is_disabled;
static int kernel_count;

static void ignore(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    (void)user, (void)domain, (void)id, (void)data;
}

static void request(uint8_t **buffer, size_t *size_bytes, size_t *max_records) {
    *buffer = malloc(*size_bytes = 1 << 16);
    *max_records = 0;
}

static CUptiResult next_record(uint8_t *buffer, size_t valid_bytes, CUpti_Activity **record) {
#if RELEASE >= 130300
    if (is_v2) {
        return FUNCTION(cuptiActivityGetNextRecord_v2)(handle, buffer, valid_bytes, record);
    }
#endif
    return FUNCTION(cuptiActivityGetNextRecord)(buffer, valid_bytes, record);
}

static void complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size_bytes,
                     size_t valid_bytes) {
    (void)context, (void)stream, (void)size_bytes;
    for (CUpti_Activity *record = NULL;
         next_record(buffer, valid_bytes, &record) == CUPTI_SUCCESS;) {
        kernel_count += ((kernel_record *)record)->end != CUPTI_TIMESTAMP_UNKNOWN;
    }
    free(buffer);
}

#if RELEASE >= 130300
static void request_v2(uint8_t **buffer, size_t *size_bytes, size_t *max_records,
                       CUpti_BufferCallbackRequestInfo *info) {
    (void)info;
    request(buffer, size_bytes, max_records);
}

static void complete_v2(uint8_t *buffer, size_t size_bytes, size_t valid_bytes,
                        CUpti_BufferCallbackCompleteInfo *info) {
    (void)info;
    complete(NULL, 0, buffer, size_bytes, valid_bytes);
}
#endif

static CUptiResult start(bool prefers_v2) {
    is_v2 = false;
#if RELEASE >= 130300
    CUpti_SubscriberParams options = {sizeof options, "XLA", .allowMultipleSubscribers = true};
    is_v2 = prefers_v2 && !FUNCTION(cuptiSubscribe_v2)(&handle, ignore, NULL, &options);
    if (is_v2) {
        return FUNCTION(cuptiActivityRegisterCallbacks_v2)(handle, request_v2, complete_v2)
                   ?: FUNCTION(cuptiActivityEnable_v2)(handle,
                                                       CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, NULL);
    }
#endif
    (void)prefers_v2;
    return FUNCTION(cuptiSubscribe)(&handle, ignore, NULL)
               ?: FUNCTION(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
               ?: FUNCTION(cuptiActivityRegisterCallbacks)(request, complete);
}

void client_start(const char *cupti_path, int prefers_v2) {
    library = library ? library : dlopen(cupti_path, RTLD_LAZY);
    kernel_count = 0;
    is_disabled = is_disabled || start(prefers_v2) != CUPTI_SUCCESS;
}

/* Returns how many kernels it timed, or -1 if it has failed. */
int client_stop(void) {
    if (handle && !is_disabled) {
        FUNCTION(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    }
    if (handle) {
        FUNCTION(cuptiUnsubscribe)(handle);
    }
    if (!is_v2 && !is_disabled) {
        FUNCTION(cuptiFinalize)();
    }
    handle = NULL;
    return is_disabled ? -1 : kernel_count;
}
