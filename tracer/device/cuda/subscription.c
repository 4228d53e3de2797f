#include "tracer/device/cuda/subscription.h"

#include <stdatomic.h>
#include <string.h>

static const nbp_cupti *cupti;
static const nbp_cupti_receivers *receivers;
static _Atomic(void *) handle;
static atomic_bool is_v2, is_shared;
static bool is_taken;

bool nbp_cupti_check(int status, const char *function, nbp_error *error) {
    const char *name = NULL;
    if (status) {
        cupti->cuptiGetResultString(status, &name);
    }
    return !status || nbp_fail(error, NBP_ERROR_SYSTEM, "%s failed with %s", function,
                               name ? name : "an unknown error");
}

#define CALL(error, function, ...) nbp_cupti_check(cupti->function(__VA_ARGS__), #function, error)

static bool keep_handle(int status, void *given, nbp_error *error) {
    handle = status ? NULL : given;
    is_taken |= status == NBP_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    return nbp_cupti_check(status, "cuptiSubscribe", error);
}

bool nbp_cupti_borrow(nbp_error *error) {
    return CALL(error, cuptiActivityRegisterCallbacks, receivers->on_buffer_request,
                receivers->on_buffer_complete);
}

static bool subscribe_v1(nbp_error *error) {
    void *given = NULL;
    int status = cupti->cuptiSubscribe(&given, receivers->on_callback, NULL);
    return keep_handle(status, given, error) && nbp_cupti_borrow(error);
}

static void request_v2(uint8_t **buffer, size_t *size_bytes, size_t *max_records, void *info) {
    (void)info;
    receivers->on_buffer_request(buffer, size_bytes, max_records);
}

static void complete_v2(uint8_t *buffer, size_t size_bytes, size_t valid_bytes, void *info) {
    (void)info;
    receivers->on_buffer_complete(NULL, 0, buffer, size_bytes, valid_bytes);
}

/* As in XLA, reading the clock shows whether V2 works before anything is registered. */
static bool subscribe_v2(nbp_error *error) {
    char first_name[64] = "";
    nbp_cupti_subscriber_options options = {sizeof options, "nbprof", first_name, sizeof first_name,
                                            .allows_others = true};
    void *given = NULL;
    uint64_t unused;
    int status = cupti->cuptiSubscribe_v2(&given, receivers->on_callback, NULL, &options);
    is_shared = *first_name && !strstr(first_name, options.name);
    return keep_handle(status, given, error) && CALL(error, cuptiGetTimestamp_v2, given, &unused) &&
           CALL(error, cuptiActivityRegisterCallbacks_v2, given, request_v2, complete_v2);
}

static bool subscribe_to(bool wants_v2, nbp_error *error) {
    is_v2 = wants_v2;
    bool is_done = wants_v2 ? subscribe_v2(error) : subscribe_v1(error);
    if (!is_done) {
        nbp_cupti_unsubscribe();
    }
    return is_done;
}

bool nbp_cupti_subscribe(const nbp_cupti *functions, const nbp_cupti_receivers *new_receivers,
                         nbp_cupti_clients clients, nbp_error *error) {
    static bool has_chosen, chose_v2;
    cupti = functions;
    receivers = new_receivers;
    nbp_cupti_unsubscribe(); /* The parent's, in a child forked during a profile. */
    is_taken = false;
    bool wants_v2 = has_chosen ? chose_v2 : cupti->has_v2 && (clients.v2_user || !clients.v1_user);
    nbp_error first = {0};
    if (subscribe_to(wants_v2, &first) || (cupti->has_v2 && subscribe_to(!wants_v2, NULL))) {
        has_chosen = true;
        chose_v2 = is_v2;
        /* Not every client that joins later is seen. */
        is_shared = is_v2 && (is_shared || clients.v2_user);
        return true;
    }
    is_v2 = is_shared = false;
    return is_taken ? nbp_fail(error, NBP_ERROR_SYSTEM, "another profiler has subscribed to CUPTI")
                    : nbp_fail(error, first.kind, "%s", first.message);
}

void nbp_cupti_unsubscribe(void) {
    if (handle) {
        cupti->cuptiUnsubscribe(handle);
    }
    handle = NULL;
}

void nbp_cupti_forget_subscription(void) {
    handle = NULL;
}

bool nbp_cupti_is_taken(void) {
    return is_taken;
}

bool nbp_cupti_is_subscribed(void) {
    return handle;
}

bool nbp_cupti_is_v2(void) {
    return is_v2;
}

void nbp_cupti_mark_shared(void) {
    is_shared = true;
}

bool nbp_cupti_is_shared(void) {
    return is_v2 && is_shared;
}

void nbp_cupti_enable_callback(uint32_t domain, uint32_t function) {
    cupti->cuptiEnableCallback(1, handle, domain, function);
}

bool nbp_cupti_set_kind(uint32_t kind, bool is_on, nbp_error *error) {
    if (is_v2) {
        return is_on ? CALL(error, cuptiActivityEnable_v2, handle, kind, NULL)
                     : CALL(error, cuptiActivityDisable_v2, handle, kind, NULL);
    }
    return is_on ? CALL(error, cuptiActivityEnable, kind) : CALL(error, cuptiActivityDisable, kind);
}

void nbp_cupti_leave_out(uint32_t domain, uint32_t function) {
    bool is_driver = domain == NBP_CUPTI_CB_DOMAIN_DRIVER_API;
    if (is_v2) {
        (is_driver ? cupti->cuptiActivityEnableDriverApi_v2
                   : cupti->cuptiActivityEnableRuntimeApi_v2)(handle, function, false);
    } else if (cupti->cuptiActivityEnableDriverApi && cupti->cuptiActivityEnableRuntimeApi) {
        (is_driver ? cupti->cuptiActivityEnableDriverApi
                   : cupti->cuptiActivityEnableRuntimeApi)(function, false);
    }
}

int nbp_cupti_read_clock(uint64_t *reading) {
    return is_v2 ? cupti->cuptiGetTimestamp_v2(handle, reading) : cupti->cuptiGetTimestamp(reading);
}

int nbp_cupti_next_record(uint8_t *buffer, size_t valid_bytes, void **record) {
    return is_v2 ? cupti->cuptiActivityGetNextRecord_v2(handle, buffer, valid_bytes, record)
                 : cupti->cuptiActivityGetNextRecord(buffer, valid_bytes, record);
}

size_t nbp_cupti_take_dropped_count(void) {
    size_t count = 0;
    int status = is_v2 ? cupti->cuptiActivityGetNumDroppedRecords_v2(handle, NULL, 0, &count)
                       : cupti->cuptiActivityGetNumDroppedRecords(NULL, 0, &count);
    return status ? 0 : count;
}
