/* The double of libcupti: the V2 interface, which came in parts from CUDA 13.0 to 13.3. */
#include "tracing.h"

#include <stdio.h>

#define V2(call) (uses_interface(2) ? (call) : CUPTI_ERROR_NOT_COMPATIBLE)

#if RELEASE >= 130000
CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                              void *user, CUpti_SubscriberParams *options) {
    (void)user;
    for (client *each = clients + MAX_CLIENTS; options->oldSubscriberName && each-- > clients;) {
        if (each->subscriber) {
            snprintf(options->oldSubscriberName, options->oldSubscriberSize, "CUPTI for %s",
                     each->name);
        }
    }
    return subscribe(handle, callback, options->subscriberName,
                     RELEASE >= 130300 && options->allowMultipleSubscribers);
}
#endif

#if RELEASE >= 130200
CUptiResult cuptiActivityEnable_v2(CUpti_SubscriberHandle handle, CUpti_ActivityKind kind,
                                   CUpti_ActivityConfig *options) {
    (void)options;
    return V2(set_kind(handle, kind, true));
}

CUptiResult cuptiActivityDisable_v2(CUpti_SubscriberHandle handle, CUpti_ActivityKind kind,
                                    CUpti_ActivityConfig *options) {
    (void)options;
    return V2(set_kind(handle, kind, false));
}
#endif

#if RELEASE >= 130300
CUptiResult cuptiGetTimestamp_v2(CUpti_SubscriberHandle handle, uint64_t *timestamp) {
    *timestamp = read_clock();
    return handle && cupti_interface != 1 ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_COMPATIBLE;
}

CUptiResult cuptiActivityRegisterCallbacks_v2(CUpti_SubscriberHandle handle,
                                              CUpti_BuffersCallbackRequestFunc_v2 request,
                                              CUpti_BuffersCallbackCompleteFunc_v2 complete) {
    if (uses_interface(2)) {
        handle->request_v2 = request;
        handle->complete_v2 = complete;
    }
    return V2(CUPTI_SUCCESS);
}

CUptiResult cuptiActivityEnableDriverApi_v2(CUpti_SubscriberHandle handle, CUpti_CallbackId id,
                                            uint8_t enable) {
    return V2(trace_function(handle, CUPTI_CB_DOMAIN_DRIVER_API, id, enable));
}

CUptiResult cuptiActivityEnableRuntimeApi_v2(CUpti_SubscriberHandle handle, CUpti_CallbackId id,
                                             uint8_t enable) {
    return V2(trace_function(handle, CUPTI_CB_DOMAIN_RUNTIME_API, id, enable));
}

CUptiResult cuptiActivityGetNextRecord_v2(CUpti_SubscriberHandle handle, uint8_t *bytes,
                                          size_t valid_bytes, CUpti_Activity **item) {
    return V2(handle ? next_record(bytes, valid_bytes, item) : CUPTI_ERROR_INVALID_PARAMETER);
}

CUptiResult cuptiActivityGetNumDroppedRecords_v2(CUpti_SubscriberHandle handle, CUcontext context,
                                                 uint32_t stream, size_t *count) {
    (void)context, (void)stream;
    return V2(handle ? take_dropped_count(count) : CUPTI_ERROR_INVALID_PARAMETER);
}
#endif
