/* The inside of the double of libcupti, which is built once for each RELEASE that a test asks for.
 *
 * It gives no more than NVIDIA's headers promise: no record for a call that is not traced, no
 * waiting in a flush, and zeros for the times of work that is not done. It has the release's known
 * faults. */
#ifndef NBP_TESTS_DEVICE_CUDA_DOUBLE_TRACING_H
#define NBP_TESTS_DEVICE_CUDA_DOUBLE_TRACING_H

#include "gpu.h"

#include <pthread.h>

enum {
    FUNCTIONS = 2048,
    RECORD_BYTES = 256,
    MAX_BUFFERS = 4096,
    MAX_CLIENTS = 3
};

typedef union {
    CUpti_Activity any;
    CUpti_ActivityAPI call;
    kernel_record kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemcpyPtoP4 peer_copy;
    CUpti_ActivityMemset4 fill;
    CUpti_ActivityOverhead3 overhead;
    struct {
        char bytes[RECORD_BYTES - sizeof(int64_t)];
        int64_t done_ns;
    } private;
} record;
_Static_assert(sizeof(record) == RECORD_BYTES, "the newest kernel record still fits");

typedef struct {
    record *records;
    size_t size_bytes, count, room;
    int64_t done_ns;
    uint64_t thread; /* 0: any */
} buffer;

/* V1 has only the first. Its records are the process's, and outlast the subscription. */
typedef struct CUpti_Subscriber_st {
    CUpti_CallbackFunc subscriber;
    const char *name;
    CUpti_BuffersCallbackRequestFunc request;
    CUpti_BuffersCallbackCompleteFunc complete;
#if RELEASE >= 130300
    CUpti_BuffersCallbackRequestFunc_v2 request_v2;
    CUpti_BuffersCallbackCompleteFunc_v2 complete_v2;
#endif
    bool has_callback[CUPTI_CB_DOMAIN_SIZE][FUNCTIONS], is_traced[CUPTI_CB_DOMAIN_SIZE][FUNCTIONS];
    bool is_enabled[CUPTI_ACTIVITY_KIND_COUNT], is_runtime_silenced;
    buffer buffers[MAX_BUFFERS];
    size_t buffer_count;
} client;

/* Held while the clients' callbacks run, as CUPTI's own locks may be. */
extern pthread_mutex_t lock;
extern client clients[MAX_CLIENTS];
extern CUpti_TimestampCallbackFunc registered_clock;
extern int misclocked_kernels;
extern bool has_buffer_per_thread;
extern size_t dropped_records;

/* For the tests: which interface the process has used, 1 or 2, or 0 for neither. */
extern int cupti_interface;

/* Whether the process may use that interface. The first one asked for stays. */
bool uses_interface(int number);

CUptiResult subscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, const char *name,
                      bool allows_others);
CUptiResult set_kind(client *owner, CUpti_ActivityKind kind, bool is_on);
CUptiResult trace_function(client *owner, CUpti_CallbackDomain domain, uint32_t id, bool is_on);
CUptiResult next_record(uint8_t *bytes, size_t valid_bytes, CUpti_Activity **item);
CUptiResult take_dropped_count(size_t *count);
uint64_t read_clock(void);
void deliver(bool only_full, bool is_forced);
void call_back(CUpti_CallbackDomain domain, uint32_t id, const void *data);

#endif
