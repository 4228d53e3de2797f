/* The double of libcupti: how the driver's calls and work become callbacks and records. */
#include "tracing.h"

#include <string.h>
#include <time.h>

pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
client clients[MAX_CLIENTS];
CUpti_TimestampCallbackFunc registered_clock;
int misclocked_kernels;
bool has_buffer_per_thread = RELEASE >= 130000;

static _Thread_local int call_depth;
static bool allows_company;

/* For the tests. */
size_t dropped_records;
CUptiResult enable_status;
int cupti_interface, cupti_sessions;
bool leaves_fills_incomplete;
bool loses_times; /* with a registered clock, as releases from 12.6 Update 2 to 13.0 can */
bool deadlocks_on_disable = RELEASE == 130000;

int cupti_is_idle(void) {
    for (client *each = clients; each < clients + MAX_CLIENTS; each++) {
        if (each->subscriber || each->buffer_count ||
            memchr(each->is_enabled, true, sizeof each->is_enabled) ||
            memchr(each->is_traced, true, sizeof each->is_traced)) {
            return false;
        }
    }
    return true;
}

bool uses_interface(int number) {
    cupti_interface = cupti_interface ? cupti_interface : number;
    return cupti_interface == number;
}

uint64_t read_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return registered_clock ? registered_clock()
                            : (uint64_t)(now.tv_sec * 1000000000L + now.tv_nsec);
}

/* Puts a span of the GPU's clock on CUPTI's. Kineto's is the only one that is not near Unix time.
 */
static void stamp(int64_t start_ns, int64_t end_ns, uint64_t times[2]) {
    int64_t reading = (int64_t)read_clock(), now_ns = gpu_now_ns();
    int64_t rate = reading <= KINETO_TICKS_PER_NS * now_ns ? KINETO_TICKS_PER_NS : 1;
    times[0] = (uint64_t)(reading + (start_ns - now_ns) * rate);
    times[1] = (uint64_t)(reading + (end_ns - now_ns) * rate);
}

static void hand_back(const client *owner, buffer ready) {
    bool was_in_callback = gpu_in_callback;
    gpu_in_callback = true;
    size_t valid_bytes = ready.count * sizeof(record);
    if (owner->complete) {
        owner->complete(NULL, 0, (uint8_t *)ready.records, ready.size_bytes, valid_bytes);
    }
#if RELEASE >= 130300
    if (owner->complete_v2) {
        owner->complete_v2((uint8_t *)ready.records, ready.size_bytes, valid_bytes, NULL);
    }
#endif
    gpu_in_callback = was_in_callback;
}

/* A flush is for every client. */
void deliver(bool only_full, bool is_forced) {
    pthread_mutex_lock(&lock);
    int64_t now_ns = gpu_now_ns();
    for (client *each = clients; each < clients + MAX_CLIENTS; each++) {
        for (size_t at = 0; at < each->buffer_count;) {
            buffer ready = each->buffers[at];
            if ((only_full && ready.count < ready.room) || (!is_forced && ready.done_ns > now_ns)) {
                at++;
                continue;
            }
            for (record *item = ready.records; item < ready.records + ready.count; item++) {
                if (item->private.done_ns > now_ns) {
                    item->kernel.start = item->kernel.end = CUPTI_TIMESTAMP_UNKNOWN;
                }
            }
            memmove(&each->buffers[at], &each->buffers[at + 1],
                    (--each->buffer_count - at) * sizeof ready);
            hand_back(each, ready);
        }
    }
    pthread_mutex_unlock(&lock);
}

static buffer *open_buffer(client *owner) {
    static uint64_t thread_count;
    static _Thread_local uint64_t this_thread;
    this_thread = this_thread ? this_thread : ++thread_count;
    buffer fresh = {.thread = has_buffer_per_thread ? this_thread : 0};
    for (size_t at = owner->buffer_count; at-- > 0;) {
        buffer *found = &owner->buffers[at];
        if (found->thread == fresh.thread && found->count < found->room) {
            return found;
        }
    }
    uint8_t *bytes = NULL;
    if (owner->request) {
        owner->request(&bytes, &fresh.size_bytes, &fresh.room);
    }
#if RELEASE >= 130300
    if (owner->request_v2) {
        owner->request_v2(&bytes, &fresh.size_bytes, &fresh.room, NULL);
    }
#endif
    if ((!bytes && RELEASE < 27) || (uintptr_t)bytes % 8) {
        gpu_violate("a buffer was refused, or is not aligned");
    }
    if (!bytes) {
        return NULL;
    }
    fresh.records = (record *)bytes;
    if (!fresh.room || fresh.room > fresh.size_bytes / sizeof(record)) {
        fresh.room = fresh.size_bytes / sizeof(record);
    }
    owner->buffers[owner->buffer_count] = fresh;
    return &owner->buffers[owner->buffer_count++];
}

static void append(client *owner, record item) {
    buffer *open = open_buffer(owner);
    if (!open) {
        dropped_records++;
        return;
    }
    open->records[open->count++] = item;
    open->done_ns = item.private.done_ns > open->done_ns ? item.private.done_ns : open->done_ns;
}

static void call_one(const client *owner, CUpti_CallbackDomain domain, uint32_t id,
                     const void *data) {
    if (owner->subscriber && owner->has_callback[domain][id]) {
        gpu_in_callback = true;
        owner->subscriber(NULL, domain, id, data);
        gpu_in_callback = false;
    }
}

void call_back(CUpti_CallbackDomain domain, uint32_t id, const void *data) {
    for (client *each = clients; each < clients + MAX_CLIENTS; each++) {
        call_one(each, domain, id, data);
    }
}

static void on_call(gpu_call *call, CUpti_ApiCallbackSite site) {
    pthread_mutex_lock(&lock);
    call_depth += site == CUPTI_API_ENTER ? 1 : -1;
    for (client *each = clients; each < clients + MAX_CLIENTS; each++) {
        call_one(each, call->domain, call->function,
                 &(CUpti_CallbackData){.callbackSite = site,
                                       .functionParams =
                                           call->parameters ? call->parameters : &call->graph,
                                       .functionReturnValue = &call->status,
                                       .context = call->context,
                                       .correlationData = &call->scratch[each - clients],
                                       .correlationId = call->correlation});
        /* A driver call that the runtime makes has no record of its own. */
        bool has_record = each->is_traced[call->domain][call->function];
        if (has_record && site == CUPTI_API_ENTER && call_depth == 1) {
            call->start = read_clock();
        } else if (has_record && call->start) {
            append(each, (record){.call = {.kind = call->domain == CUPTI_CB_DOMAIN_DRIVER_API
                                                       ? CUPTI_ACTIVITY_KIND_DRIVER
                                                       : CUPTI_ACTIVITY_KIND_RUNTIME,
                                           .cbid = call->function,
                                           .start = call->start,
                                           .end = read_clock(),
                                           .correlationId = call->correlation,
                                           .returnValue = call->status}});
        }
    }
    deliver(true, false);
    pthread_mutex_unlock(&lock);
}

static record describe_work(const gpu_call *call, const gpu_work *work, uint32_t correlation) {
    uint64_t times[2];
    stamp(work->start_ns, work->end_ns, times);
    /* Before 13.1 Update 1, only a process's first session has the right id. A wrong one may well
     * be another call's. */
    correlation -= call->graph && RELEASE < 130101 && cupti_sessions > 1;
    bool is_kernel = work->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    /* Each repeated registration of a clock leaves one more leading kernel off it. */
    if (is_kernel && misclocked_kernels) {
        misclocked_kernels--;
        times[0] -= UINT64_C(100000000000000);
        times[1] -= UINT64_C(100000000000000);
    }
    if (is_kernel && registered_clock && loses_times) {
        times[0] = times[1] = CUPTI_TIMESTAMP_UNKNOWN;
    }
    record item = {.private.done_ns = work->end_ns};
#define FILL(member)                                                                               \
    item.member.kind = work->kind;                                                                 \
    item.member.start = times[0];                                                                  \
    item.member.end = times[1];                                                                    \
    item.member.deviceId = work->device;                                                           \
    item.member.streamId = work->stream;                                                           \
    item.member.graphId = (uint32_t)call->graph;                                                   \
    item.member.graphNodeId = call->graph ? call->graph << 32 | work->node : 0;                    \
    item.member.correlationId = correlation
    if (is_kernel) {
        FILL(kernel);
        item.kernel.name = work->name;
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
    return item;
}

static void on_work(const gpu_call *call, const gpu_work *work) {
    pthread_mutex_lock(&lock);
    for (client *each = clients; each < clients + MAX_CLIENTS; each++) {
        if (each->is_enabled[work->kind]) {
            bool is_traced = each->is_traced[call->domain][call->function];
            append(each, describe_work(call, work, is_traced ? call->correlation : 0));
        }
    }
    pthread_mutex_unlock(&lock);
}

static void on_overhead(const gpu_call *call, CUpti_ActivityOverheadKind cause, int64_t start_ns,
                        int64_t end_ns) {
    pthread_mutex_lock(&lock);
    for (client *each = clients; each < clients + MAX_CLIENTS; each++) {
        if (each->is_enabled[CUPTI_ACTIVITY_KIND_OVERHEAD] && RELEASE >= 22) {
            uint64_t times[2];
            stamp(start_ns, end_ns, times);
            append(each, (record){.overhead = {.kind = CUPTI_ACTIVITY_KIND_OVERHEAD,
                                               .overheadKind = cause,
                                               .start = times[0],
                                               .end = times[1],
                                               .correlationId = call->correlation}});
        }
    }
    pthread_mutex_unlock(&lock);
}

static void on_resource(CUpti_CallbackIdResource event, CUcontext context) {
    call_back(CUPTI_CB_DOMAIN_RESOURCE, event, &(CUpti_ResourceData){.context = context});
}

static bool has_subscriber(void) {
    for (client *each = clients; each < clients + MAX_CLIENTS; each++) {
        if (each->subscriber) {
            return true;
        }
    }
    return false;
}

static const gpu_tool tool = {on_call, on_work, on_overhead, on_resource, has_subscriber};

CUptiResult subscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, const char *name,
                      bool allows_others) {
    /* The driver's tool may be another libcupti. */
    if (gpu_current_tool && gpu_current_tool->has_subscriber() &&
        !(gpu_current_tool == &tool && allows_others && allows_company)) {
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    }
    gpu_current_tool = &tool;
    allows_company = allows_others;
    for (client *each = clients; each < clients + MAX_CLIENTS; each++) {
        if (!each->subscriber) {
            memset(each->has_callback, false, sizeof each->has_callback);
            each->subscriber = callback;
            each->name = name;
            *handle = each;
            return CUPTI_SUCCESS;
        }
    }
    return CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult set_kind(client *owner, CUpti_ActivityKind kind, bool is_on) {
    if (is_on && enable_status && kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        return enable_status;
    }
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL || kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE) {
        gpu_violate("a kind was used that changes how the program runs");
    }
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && !is_on && deadlocks_on_disable) {
        gpu_violate("kernels were disabled, which can deadlock");
    }
    gpu_current_tool = &tool;
    cupti_sessions += is_on && kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    owner->is_enabled[kind] = is_on;
    if (kind == CUPTI_ACTIVITY_KIND_DRIVER) {
        memset(owner->is_traced[CUPTI_CB_DOMAIN_DRIVER_API], is_on, FUNCTIONS);
    } else if (kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
        memset(owner->is_traced[CUPTI_CB_DOMAIN_RUNTIME_API], is_on, FUNCTIONS);
        owner->is_runtime_silenced = !is_on;
    }
    return CUPTI_SUCCESS;
}

/* Once the kind RUNTIME has been disabled, its functions record nothing until it is enabled again.
 */
CUptiResult trace_function(client *owner, CUpti_CallbackDomain domain, uint32_t id, bool is_on) {
    owner->is_traced[domain][id] =
        is_on && !(domain == CUPTI_CB_DOMAIN_RUNTIME_API && owner->is_runtime_silenced);
    return CUPTI_SUCCESS;
}

CUptiResult next_record(uint8_t *bytes, size_t valid_bytes, CUpti_Activity **item) {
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

CUptiResult take_dropped_count(size_t *count) {
    *count = dropped_records;
    dropped_records = 0;
    return CUPTI_SUCCESS;
}
