/* The part of CUPTI and of the CUDA driver that we use, so that building needs no CUDA headers.
 *
 * Each release of CUDA 12 and 13 has new record types, but they only add fields after these.
 * tests/device/cuda_double/layouts.c checks all of this against both versions' headers.
 * Declarations only: any thread, no GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_API_H
#define NBP_TRACER_DEVICE_CUDA_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NBP_CUPTI_CONSTANTS(X)                                                                     \
    X(SUCCESS, 0)                                                                                  \
    X(ERROR_MAX_LIMIT_REACHED, 12)                                                                 \
    X(ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED, 39)                                                \
    X(API_ENTER, 0)                                                                                \
    X(CB_DOMAIN_DRIVER_API, 1)                                                                     \
    X(CB_DOMAIN_RUNTIME_API, 2)                                                                    \
    X(CB_DOMAIN_RESOURCE, 3)                                                                       \
    X(CB_DOMAIN_STATE, 6)                                                                          \
    X(CBID_STATE_FATAL_ERROR, 1)                                                                   \
    X(CBID_RESOURCE_CONTEXT_DESTROY_STARTING, 2)                                                   \
    X(CBID_RESOURCE_GRAPHNODE_CREATED, 13)                                                         \
    X(ACTIVITY_KIND_MEMCPY, 1)                                                                     \
    X(ACTIVITY_KIND_MEMSET, 2)                                                                     \
    X(ACTIVITY_KIND_DRIVER, 4)                                                                     \
    X(ACTIVITY_KIND_RUNTIME, 5)                                                                    \
    X(ACTIVITY_KIND_CONCURRENT_KERNEL, 10)                                                         \
    X(ACTIVITY_KIND_OVERHEAD, 17)                                                                  \
    X(ACTIVITY_KIND_MEMCPY2, 22)                                                                   \
    X(ACTIVITY_MEMORY_KIND_PAGEABLE, 1)                                                            \
    X(ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL, 6 << 16)                                              \
    X(ACTIVITY_FLAG_FLUSH_FORCED, 1)

#define NBP_CUPTI_CONSTANT(name, value) NBP_CUPTI_##name = (value),
enum {
    NBP_CUPTI_CONSTANTS(NBP_CUPTI_CONSTANT)
};

/* CUpti_ActivityMemcpyKind, in order. */
#define NBP_CUPTI_COPY_KINDS(X)                                                                    \
    X(UNKNOWN, "copy")                                                                             \
    X(HTOD, "copy host to device")                                                                 \
    X(DTOH, "copy device to host")                                                                 \
    X(HTOA, "copy host to array")                                                                  \
    X(ATOH, "copy array to host")                                                                  \
    X(ATOA, "copy array to array")                                                                 \
    X(ATOD, "copy array to device")                                                                \
    X(DTOA, "copy device to array")                                                                \
    X(DTOD, "copy device to device")                                                               \
    X(HTOH, "copy host to host")                                                                   \
    X(PTOP, "copy peer to peer")

/* CUpti_ActivityKernel9 and later. */
typedef struct {
    uint32_t kind;
    uint8_t unused_4[12];
    uint64_t start, end, completed;
    uint32_t device, context, stream;
    uint8_t unused_52[40];
    uint32_t correlation;
    int64_t grid;
    const char *name;
    uint8_t unused_112[32];
    uint64_t node; /* this and `graph` are 0 outside a graph */
    uint32_t unused_152, graph;
} nbp_cupti_kernel;

/* CUpti_ActivityMemcpy5 and CUpti_ActivityMemset4, and later. */
typedef struct {
    uint32_t kind;
    uint8_t copy_kind, source_kind, destination_kind, flags; /* copies only */
    uint64_t bytes, start, end;
    uint32_t device, context, stream;
    uint32_t correlation;
    uint8_t unused_48[16];
    uint64_t node;
    uint32_t graph;
} nbp_cupti_transfer;

/* CUpti_ActivityMemcpyPtoP4 and later. Up to `stream`, it is an nbp_cupti_transfer. */
typedef struct {
    uint8_t unused_0[60];
    uint32_t correlation;
    uint64_t unused_64, node;
    uint32_t graph;
} nbp_cupti_peer_copy;

/* CUpti_ActivityOverhead3. */
typedef struct {
    uint32_t kind, cause;
    uint8_t unused_8[16];
    uint64_t start, end;
    uint32_t correlation;
} nbp_cupti_overhead;

/* CUpti_ActivityAPI. */
typedef struct {
    uint32_t kind, function;
    uint64_t start, end;
    uint32_t process, thread, correlation, status;
} nbp_cupti_call;

/* CUpti_CallbackData. A CUpti_ResourceData begins with its context. */
typedef struct {
    uint32_t site;
    const char *function_name;
    const void *arguments;
    const int *status; /* once the call has returned */
    const char *kernel_name;
    void *context;
    uint32_t context_id;
    uint64_t *scratch;
    uint32_t correlation;
} nbp_cupti_callback_data;

/* How the parameters of cuMemAlloc and its like begin, and those of cuMemAllocPitch. */
typedef struct {
    const uint64_t *address;
    size_t size_bytes;
} nbp_cuda_allocation;

typedef struct {
    const uint64_t *address;
    const size_t *pitch_bytes;
    size_t width_bytes, rows;
} nbp_cuda_row_allocation;

/* CUpti_StateData. */
typedef struct {
    int result;
    const char *message; /* or NULL */
} nbp_cupti_state;

/* CUpti_SubscriberParams. */
typedef struct {
    size_t size_bytes;
    const char *name;
    char *first_name; /* receives that of an earlier subscriber */
    size_t first_name_bytes;
    uint8_t allows_others, unused_33[7];
} nbp_cupti_subscriber_options;

typedef void nbp_cupti_callback(void *user, uint32_t domain, uint32_t function, const void *data);
typedef void nbp_cupti_request(uint8_t **buffer, size_t *size_bytes, size_t *max_records);
typedef void nbp_cupti_complete(void *context, uint32_t stream, uint8_t *buffer, size_t size_bytes,
                                size_t valid_bytes);
typedef void nbp_cupti_request_v2(uint8_t **buffer, size_t *size_bytes, size_t *max_records,
                                  void *info);
typedef void nbp_cupti_complete_v2(uint8_t *buffer, size_t size_bytes, size_t valid_bytes,
                                   void *info);
typedef uint64_t nbp_cupti_clock(void);

/* Every function returns 0 for success: X(name, parameters). */
#define NBP_CUPTI_FUNCTIONS(X)                                                                     \
    X(cuptiGetVersion, (uint32_t *))                                                               \
    X(cuptiGetTimestamp, (uint64_t *))                                                             \
    X(cuptiGetResultString, (int, const char **))                                                  \
    X(cuptiGetCallbackName, (uint32_t, uint32_t, const char **))                                   \
    X(cuptiSubscribe, (void **, nbp_cupti_callback *, void *))                                     \
    X(cuptiFinalize, (void))                                                                       \
    X(cuptiUnsubscribe, (void *))                                                                  \
    X(cuptiEnableCallback, (uint32_t, void *, uint32_t, uint32_t))                                 \
    X(cuptiActivityRegisterCallbacks, (nbp_cupti_request *, nbp_cupti_complete *))                 \
    X(cuptiActivityRegisterTimestampCallback, (nbp_cupti_clock *))                                 \
    X(cuptiActivityEnable, (uint32_t))                                                             \
    X(cuptiActivityDisable, (uint32_t))                                                            \
    X(cuptiActivityFlushAll, (uint32_t))                                                           \
    X(cuptiActivityGetNextRecord, (uint8_t *, size_t, void **))                                    \
    X(cuptiActivityGetNumDroppedRecords, (void *, uint32_t, size_t *))

/* NULL in older releases: the first came with CUDA 12.3, and the others with 12.5. */
#define NBP_CUPTI_NEWER_FUNCTIONS(X)                                                               \
    X(cuptiGetGraphExecId, (void *, uint32_t *))                                                   \
    X(cuptiActivityEnableDriverApi, (uint32_t, uint8_t))                                           \
    X(cuptiActivityEnableRuntimeApi, (uint32_t, uint8_t))

/* The V2 interface, in which each subscriber has records of its own. It is whole from CUDA 13.3. */
#define NBP_CUPTI_V2_FUNCTIONS(X)                                                                  \
    X(cuptiSubscribe_v2, (void **, nbp_cupti_callback *, void *, nbp_cupti_subscriber_options *))  \
    X(cuptiGetTimestamp_v2, (void *, uint64_t *))                                                  \
    X(cuptiActivityRegisterCallbacks_v2,                                                           \
      (void *, nbp_cupti_request_v2 *, nbp_cupti_complete_v2 *))                                   \
    X(cuptiActivityEnable_v2, (void *, uint32_t, void *))                                          \
    X(cuptiActivityDisable_v2, (void *, uint32_t, void *))                                         \
    X(cuptiActivityEnableDriverApi_v2, (void *, uint32_t, uint8_t))                                \
    X(cuptiActivityEnableRuntimeApi_v2, (void *, uint32_t, uint8_t))                               \
    X(cuptiActivityGetNextRecord_v2, (void *, uint8_t *, size_t, void **))                         \
    X(cuptiActivityGetNumDroppedRecords_v2, (void *, void *, uint32_t, size_t *))

#define NBP_CUDA_FUNCTIONS(X)                                                                      \
    X(cuInit, (unsigned))                                                                          \
    X(cuDriverGetVersion, (int *))                                                                 \
    X(cuGetErrorName, (int, const char **))                                                        \
    X(cuDeviceGetCount, (int *))                                                                   \
    X(cuDeviceGet, (int *, int))                                                                   \
    X(cuDeviceGetName, (char *, int, int))                                                         \
    X(cuDevicePrimaryCtxGetState, (int, unsigned *, int *))                                        \
    X(cuDevicePrimaryCtxRetain, (void **, int))                                                    \
    X(cuDevicePrimaryCtxRelease_v2, (int))                                                         \
    X(cuCtxPushCurrent_v2, (void *))                                                               \
    X(cuCtxPopCurrent_v2, (void **))                                                               \
    X(cuCtxSynchronize, (void))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration cannot stand in parentheses. */
#define NBP_CUDA_MEMBER(name, parameters) int(*name) parameters;

typedef struct {
    NBP_CUPTI_FUNCTIONS(NBP_CUDA_MEMBER)
    NBP_CUPTI_NEWER_FUNCTIONS(NBP_CUDA_MEMBER)
    NBP_CUPTI_V2_FUNCTIONS(NBP_CUDA_MEMBER)
    uint32_t version; /* from cuptiGetVersion */
    bool has_v2;      /* the whole interface, and a driver that serves it */
} nbp_cupti;

typedef struct {
    NBP_CUDA_FUNCTIONS(NBP_CUDA_MEMBER)
} nbp_cuda_driver;

#endif
