/* Compiles only if tracer/device/cuda/api.h agrees with the real headers. */
#include "gpu.h"

#include "tracer/device/cuda/api.h"
#include "tracer/device/cuda/releases.h"

#include <cupti.h>

#define SAME(ours, field, theirs, their_field)                                                     \
    _Static_assert(offsetof(ours, field) == offsetof(theirs, their_field) &&                       \
                       sizeof((ours){0}.field) == sizeof(((theirs *)0)->their_field),              \
                   #theirs "." #their_field)

#define SAME_ORIGIN(ours, theirs)                                                                  \
    SAME(ours, correlation, theirs, correlationId);                                                \
    SAME(ours, graph, theirs, graphId);                                                            \
    SAME(ours, node, theirs, graphNodeId)

#define SAME_WORK(ours, theirs)                                                                    \
    SAME(ours, kind, theirs, kind);                                                                \
    SAME(ours, start, theirs, start);                                                              \
    SAME(ours, end, theirs, end);                                                                  \
    SAME(ours, device, theirs, deviceId);                                                          \
    SAME(ours, stream, theirs, streamId)

#define SAME_KERNEL(theirs)                                                                        \
    SAME_WORK(nbp_cupti_kernel, theirs);                                                           \
    SAME_ORIGIN(nbp_cupti_kernel, theirs);                                                         \
    SAME(nbp_cupti_kernel, name, theirs, name)

#define SAME_COPY(theirs, ours)                                                                    \
    SAME_WORK(nbp_cupti_transfer, theirs);                                                         \
    SAME(nbp_cupti_transfer, copy_kind, theirs, copyKind);                                         \
    SAME(nbp_cupti_transfer, destination_kind, theirs, dstKind);                                   \
    SAME_ORIGIN(ours, theirs)

#define SAME_FILL(theirs)                                                                          \
    SAME_WORK(nbp_cupti_transfer, theirs);                                                         \
    SAME_ORIGIN(nbp_cupti_transfer, theirs)

SAME_KERNEL(CUpti_ActivityKernel9);
SAME_KERNEL(kernel_record);
SAME_COPY(CUpti_ActivityMemcpy5, nbp_cupti_transfer);
SAME_COPY(CUpti_ActivityMemcpy6, nbp_cupti_transfer);
SAME_COPY(CUpti_ActivityMemcpyPtoP4, nbp_cupti_peer_copy);
SAME_FILL(CUpti_ActivityMemset4);
#if CUPTI_API_VERSION >= 130500
SAME_KERNEL(CUpti_ActivityKernel11);
SAME_KERNEL(CUpti_ActivityKernel12);
SAME_KERNEL(CUpti_ActivityKernel13);
SAME_COPY(CUpti_ActivityMemcpy7, nbp_cupti_transfer);
SAME_COPY(CUpti_ActivityMemcpyPtoP5, nbp_cupti_peer_copy);
SAME_FILL(CUpti_ActivityMemset5);
#endif

SAME(nbp_cupti_call, function, CUpti_ActivityAPI, cbid);
SAME(nbp_cupti_call, start, CUpti_ActivityAPI, start);
SAME(nbp_cupti_call, end, CUpti_ActivityAPI, end);
SAME(nbp_cupti_call, correlation, CUpti_ActivityAPI, correlationId);
SAME(nbp_cupti_call, thread, CUpti_ActivityAPI, threadId);
SAME(nbp_cupti_call, status, CUpti_ActivityAPI, returnValue);
SAME(nbp_cupti_overhead, cause, CUpti_ActivityOverhead3, overheadKind);
SAME(nbp_cupti_overhead, start, CUpti_ActivityOverhead3, start);
SAME(nbp_cupti_overhead, end, CUpti_ActivityOverhead3, end);
SAME(nbp_cupti_overhead, correlation, CUpti_ActivityOverhead3, correlationId);
SAME(nbp_cupti_callback_data, arguments, CUpti_CallbackData, functionParams);
SAME(nbp_cupti_callback_data, status, CUpti_CallbackData, functionReturnValue);
SAME(nbp_cupti_callback_data, site, CUpti_CallbackData, callbackSite);
SAME(nbp_cupti_callback_data, context, CUpti_CallbackData, context);
SAME(nbp_cupti_callback_data, scratch, CUpti_CallbackData, correlationData);
SAME(nbp_cupti_callback_data, correlation, CUpti_CallbackData, correlationId);
#define SAME_ALLOCATION(theirs)                                                                    \
    SAME(nbp_cuda_allocation, address, theirs, dptr);                                              \
    SAME(nbp_cuda_allocation, size_bytes, theirs, bytesize)
SAME_ALLOCATION(cuMemAlloc_v2_params);
SAME_ALLOCATION(cuMemAllocManaged_params);
SAME_ALLOCATION(cuMemAllocAsync_params);
SAME_ALLOCATION(cuMemAllocFromPoolAsync_params);
SAME(nbp_cuda_row_allocation, pitch_bytes, cuMemAllocPitch_v2_params, pPitch);
SAME(nbp_cuda_row_allocation, rows, cuMemAllocPitch_v2_params, Height);
SAME(nbp_cupti_state, result, CUpti_StateData, notification.result);
SAME(nbp_cupti_state, message, CUpti_StateData, notification.message);
_Static_assert(offsetof(CUpti_ResourceData, context) == 0, "CUpti_ResourceData.context");

#define SAME_CONSTANT(name, value) _Static_assert(CUPTI_##name == (value), #name);
NBP_CUPTI_CONSTANTS(SAME_CONSTANT)

#define COPY_KIND(kind, name) OUR_##kind,
#define SAME_COPY_KIND(kind, name) SAME_CONSTANT(ACTIVITY_MEMCPY_KIND_##kind, (int)OUR_##kind)
enum {
    NBP_CUPTI_COPY_KINDS(COPY_KIND)
};
NBP_CUPTI_COPY_KINDS(SAME_COPY_KIND)

_Static_assert(CUPTI_API_VERSION >= NBP_CUPTI_12_0 && CUPTI_API_VERSION < NBP_CUPTI_14_0,
               "the version is one that we accept");

#define IS_DECLARED(name, parameters) _Static_assert(sizeof(&(name)), #name);
NBP_CUPTI_FUNCTIONS(IS_DECLARED)
NBP_CUPTI_NEWER_FUNCTIONS(IS_DECLARED)
NBP_CUDA_FUNCTIONS(IS_DECLARED)

#if CUPTI_API_VERSION >= 130300
NBP_CUPTI_V2_FUNCTIONS(IS_DECLARED)
SAME(nbp_cupti_subscriber_options, name, CUpti_SubscriberParams, subscriberName);
SAME(nbp_cupti_subscriber_options, first_name, CUpti_SubscriberParams, oldSubscriberName);
SAME(nbp_cupti_subscriber_options, first_name_bytes, CUpti_SubscriberParams, oldSubscriberSize);
SAME(nbp_cupti_subscriber_options, allows_others, CUpti_SubscriberParams, allowMultipleSubscribers);
_Static_assert(sizeof(nbp_cupti_subscriber_options) == CUpti_SubscriberParams_STRUCT_SIZE,
               "its size");
#endif
