/* The part of CUPTI and of the CUDA driver that we use, so that building needs no CUDA headers.
 *
 * Each release of CUDA 12 and 13 has new record types, but they only add fields after these.
 * tests/device/cuda_double/layouts.c checks all of this against both versions' headers.
 * Declarations only: any thread, no GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_API_H
#define NBP_TRACER_DEVICE_CUDA_API_H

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
    X(ACTIVITY_KIND_MEMCPY2, 22)                                                                   \
    X(ACTIVITY_MEMORY_KIND_PAGEABLE, 1)                                                            \
    X(ACTIVITY_FLAG_FLUSH_FORCED, 1)

#define NBP_CUPTI_CONSTANT(name, value) NBP_CUPTI_##name = (value),
enum {
    NBP_CUPTI_CONSTANTS(NBP_CUPTI_CONSTANT)
};

/* cuptiGetVersion counted up from 18 in CUDA 12, and gives 130000 and up in CUDA 13. */
enum {
    NBP_CUPTI_OLDEST_VERSION = 18,
    NBP_CUPTI_GRAPH_IDS_FIXED_VERSION = 130101,
    NBP_CUPTI_TOO_NEW_VERSION = 140000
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
} nbp_cupti_kernel;

/* CUpti_ActivityMemcpy5, CUpti_ActivityMemset4 and CUpti_ActivityMemcpyPtoP4, and later. */
typedef struct {
    uint32_t kind;
    uint8_t copy_kind, source_kind, destination_kind, flags; /* copies only */
    uint64_t bytes, start, end;
    uint32_t device, context, stream;
    uint32_t correlation; /* not for a copy between peers */
    uint8_t unused_48[12];
    uint32_t peer_correlation;
} nbp_cupti_transfer;

/* CUpti_ActivityAPI. */
typedef struct {
    uint32_t kind, function;
    uint64_t start, end;
    uint32_t process, thread, correlation, status;
} nbp_cupti_call;

/* CUpti_CallbackData. A CUpti_ResourceData begins with its context. */
typedef struct {
    uint32_t site;
    const void *unused_8[4];
    void *context;
    uint32_t context_id;
    uint64_t *scratch;
    uint32_t correlation;
} nbp_cupti_callback_data;

/* CUpti_StateData. */
typedef struct {
    int result;
    const char *message; /* or NULL */
} nbp_cupti_state;

typedef void nbp_cupti_callback(void *user, uint32_t domain, uint32_t function, const void *data);
typedef void nbp_cupti_request(uint8_t **buffer, size_t *size_bytes, size_t *max_records);
typedef void nbp_cupti_complete(void *context, uint32_t stream, uint8_t *buffer, size_t size_bytes,
                                size_t valid_bytes);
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

/* NULL before CUDA 12.5. */
#define NBP_CUPTI_NEWER_FUNCTIONS(X)                                                               \
    X(cuptiActivityEnableDriverApi, (uint32_t, uint8_t))                                           \
    X(cuptiActivityEnableRuntimeApi, (uint32_t, uint8_t))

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
} nbp_cupti;

typedef struct {
    NBP_CUDA_FUNCTIONS(NBP_CUDA_MEMBER)
} nbp_cuda_driver;

#endif
