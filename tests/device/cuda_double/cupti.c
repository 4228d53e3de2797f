/* The double of libcupti, compiled against the real headers. It gives no more than they promise:
 * one subscriber, no record for a call that is not traced, no waiting in a flush, and zeros for
 * the times of work that is not done. */
#include "gpu.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

enum {
    FUNCTIONS = 2048,
    RECORD_BYTES = 256,
    MAX_BUFFERS = 4096
};

typedef union {
    CUpti_Activity any;
    CUpti_ActivityAPI call;
    kernel_record kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemcpyPtoP4 peer_copy;
    CUpti_ActivityMemset4 fill;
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
} buffer;

/* Held while the client's callbacks run, as CUPTI's own locks may be. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static CUpti_CallbackFunc subscriber;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static CUpti_TimestampCallbackFunc read_clock;
static bool has_callback[CUPTI_CB_DOMAIN_SIZE][FUNCTIONS],
    is_traced[CUPTI_CB_DOMAIN_SIZE][FUNCTIONS];
static bool is_enabled[CUPTI_ACTIVITY_KIND_COUNT];
static bool is_runtime_silenced;
static int misclocked_kernels;
static buffer buffers[MAX_BUFFERS];
static _Thread_local int call_depth;

/* For the tests. */
size_t buffer_count, dropped_records;
CUptiResult enable_status;
bool leaves_fills_incomplete;
bool misnumbers_graphs; /* as some releases before 13.1 Update 1 do after their first session */
uint32_t reported_version = CUPTI_API_VERSION;

int cupti_is_idle(void) {
    return !subscriber && !buffer_count && !memchr(is_enabled, true, sizeof is_enabled) &&
           !memchr(is_traced, true, sizeof is_traced);
}

static void deliver(bool only_full, bool is_forced) {
    pthread_mutex_lock(&lock);
    int64_t now_ns = gpu_now_ns();
    for (size_t at = 0; at < buffer_count;) {
        buffer ready = buffers[at];
        if ((only_full && ready.count < ready.room) || (!is_forced && ready.done_ns > now_ns)) {
            at++;
            continue;
        }
        for (record *item = ready.records; item < ready.records + ready.count; item++) {
            if (item->private.done_ns > now_ns) {
                item->kernel.start = item->kernel.end = CUPTI_TIMESTAMP_UNKNOWN;
            }
        }
        memmove(&buffers[at], &buffers[at + 1], (--buffer_count - at) * sizeof *buffers);
        gpu_in_callback = true;
        complete_buffer(NULL, 0, (uint8_t *)ready.records, ready.size_bytes,
                        ready.count * sizeof(record));
        gpu_in_callback = false;
    }
    pthread_mutex_unlock(&lock);
}

static void append(record item) {
    buffer *last = buffer_count ? &buffers[buffer_count - 1] : NULL;
    if (!last || last->count == last->room) {
        uint8_t *bytes;
        last = &buffers[buffer_count++];
        *last = (buffer){0};
        request_buffer(&bytes, &last->size_bytes, &last->room);
        if (!bytes || (uintptr_t)bytes % 8) {
            gpu_violate("a buffer was refused, or is not aligned");
            buffer_count--;
            return;
        }
        last->records = (record *)bytes;
        if (!last->room || last->room > last->size_bytes / sizeof item) {
            last->room = last->size_bytes / sizeof item;
        }
    }
    last->records[last->count++] = item;
    last->done_ns = item.private.done_ns > last->done_ns ? item.private.done_ns : last->done_ns;
}

static void call_back(CUpti_CallbackDomain domain, uint32_t id, const void *data) {
    if (subscriber && has_callback[domain][id]) {
        gpu_in_callback = true;
        subscriber(NULL, domain, id, data);
        gpu_in_callback = false;
    }
}

static void on_call(gpu_call *call, CUpti_ApiCallbackSite site) {
    pthread_mutex_lock(&lock);
    call_depth += site == CUPTI_API_ENTER ? 1 : -1;
    call_back(call->domain, call->function,
              &(CUpti_CallbackData){.callbackSite = site,
                                    .context = call->context,
                                    .correlationData = &call->scratch,
                                    .correlationId = call->correlation});
    /* A driver call that the runtime makes has no record of its own. */
    bool has_record = is_traced[call->domain][call->function];
    if (has_record && site == CUPTI_API_ENTER && call_depth == 1) {
        call->start = read_clock();
    } else if (has_record && call->start) {
        append((record){.call = {.kind = call->domain == CUPTI_CB_DOMAIN_DRIVER_API
                                             ? CUPTI_ACTIVITY_KIND_DRIVER
                                             : CUPTI_ACTIVITY_KIND_RUNTIME,
                                 .cbid = call->function,
                                 .start = call->start,
                                 .end = read_clock(),
                                 .correlationId = call->correlation}});
    }
    deliver(true, false);
    pthread_mutex_unlock(&lock);
}

static void on_work(const gpu_call *call, const gpu_work *work) {
    pthread_mutex_lock(&lock);
    if (is_enabled[work->kind]) {
        uint64_t offset = read_clock();
        offset -= (uint64_t)gpu_now_ns();
        /* Each repeated registration of a clock leaves one more leading kernel off it. */
        if (work->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && misclocked_kernels) {
            misclocked_kernels--;
            offset -= UINT64_C(100000000000000);
        }
        record item = {.private.done_ns = work->end_ns};
#define FILL(member)                                                                               \
    item.member.kind = work->kind;                                                                 \
    item.member.start = (uint64_t)work->start_ns + offset;                                         \
    item.member.end = (uint64_t)work->end_ns + offset;                                             \
    item.member.deviceId = work->device;                                                           \
    item.member.streamId = work->stream;                                                           \
    item.member.correlationId = is_traced[call->domain][call->function] ? call->correlation : 0
        if (work->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
            FILL(kernel);
            item.kernel.name = work->name;
            if (misnumbers_graphs && call->function == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch) {
                item.kernel.correlationId -= 1000;
            }
        } else if (work->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
            FILL(copy);
            item.copy.copyKind = work->copy_kind;
            item.copy.dstKind = work->destination;
        } else if (work->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
            FILL(peer_copy);
            item.peer_copy.copyKind = work->copy_kind;
        } else {
            FILL(fill);
            item.any.kind = leaves_fills_incomplete ? CUPTI_ACTIVITY_KIND_INVALID : work->kind;
        }
        append(item);
    }
    pthread_mutex_unlock(&lock);
}

static void on_resource(CUpti_CallbackIdResource event, CUcontext context) {
    call_back(CUPTI_CB_DOMAIN_RESOURCE, event, &(CUpti_ResourceData){.context = context});
}

static __attribute__((constructor)) void plug_in(void) {
    static const gpu_tool tool = {on_call, on_work, on_resource};
    gpu_current_tool = &tool;
}

CUptiResult cuptiGetVersion(uint32_t *version) {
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
    if (subscriber) {
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    }
    memset(has_callback, false, sizeof has_callback);
    subscriber = callback;
    *handle = (CUpti_SubscriberHandle)callback;
    return CUPTI_SUCCESS;
}

static CUptiResult check_handle(CUpti_SubscriberHandle handle) {
    if (!handle || handle != (CUpti_SubscriberHandle)subscriber) {
        gpu_violate("a handle is not the subscriber's");
        return CUPTI_ERROR_INVALID_PARAMETER;
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    pthread_mutex_lock(&lock);
    CUptiResult status = check_handle(handle);
    subscriber = NULL;
    pthread_mutex_unlock(&lock);
    return status;
}

/* The records that were not flushed are lost. */
CUptiResult cuptiFinalize(void) {
    pthread_mutex_lock(&lock);
    subscriber = NULL;
    buffer_count = 0;
    memset(is_enabled, false, sizeof is_enabled);
    memset(is_traced, false, sizeof is_traced);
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
    has_callback[domain][id] = enable;
    return check_handle(handle);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    if (buffer_count) {
        gpu_violate("the callbacks were replaced while a buffer was out");
    }
    request_buffer = request;
    complete_buffer = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
    if (memchr(is_enabled, true, sizeof is_enabled)) {
        gpu_violate("the clock was replaced while records were on");
    }
    misclocked_kernels = clock == read_clock ? misclocked_kernels + 1 : 0;
    read_clock = clock;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    *timestamp = read_clock ? read_clock() : (uint64_t)gpu_now_ns();
    return CUPTI_SUCCESS;
}

static const void *library_of(const void *function) {
    Dl_info info;
    return dladdr(function, &info) ? info.dli_fbase : NULL;
}

static CUptiResult set_kind(CUpti_ActivityKind kind, bool is_on) {
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL || kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) {
        gpu_violate("a kind was used that changes how the program runs");
    }
    if (is_on && library_of(read_clock) != library_of(complete_buffer)) {
        gpu_violate("one client's records were timed by another's clock");
    }
    is_enabled[kind] = is_on;
    if (kind == CUPTI_ACTIVITY_KIND_DRIVER) {
        memset(is_traced[CUPTI_CB_DOMAIN_DRIVER_API], is_on, FUNCTIONS);
    } else if (kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
        memset(is_traced[CUPTI_CB_DOMAIN_RUNTIME_API], is_on, FUNCTIONS);
        is_runtime_silenced = !is_on;
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    return enable_status && kind == CUPTI_ACTIVITY_KIND_MEMSET ? enable_status
                                                               : set_kind(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    return set_kind(kind, false);
}

/* The CUDA 12 double stands for a release from before these two. */
#if CUPTI_API_VERSION >= 130000
CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId id, uint8_t enable) {
    is_traced[CUPTI_CB_DOMAIN_DRIVER_API][id] = enable;
    return CUPTI_SUCCESS;
}

/* Once the kind has been disabled, this succeeds and records nothing until it is enabled again. */
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t enable) {
    is_traced[CUPTI_CB_DOMAIN_RUNTIME_API][id] = enable && !is_runtime_silenced;
    return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    deliver(false, flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *bytes, size_t valid_bytes, CUpti_Activity **item) {
    uint8_t *next = *item ? (uint8_t *)*item + sizeof(record) : bytes;
    if (next >= bytes + valid_bytes) {
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    }
    if (((CUpti_Activity *)next)->kind == CUPTI_ACTIVITY_KIND_INVALID) {
        return CUPTI_ERROR_INVALID_KIND;
    }
    *item = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    *count = context || stream ? 0 : dropped_records;
    dropped_records -= *count;
    return CUPTI_SUCCESS;
}
