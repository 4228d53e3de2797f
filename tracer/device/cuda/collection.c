#include "tracer/device/cuda/collection.h"

#include "tracer/device/cuda/driver.h"
#include "tracer/device/cuda/loader.h"
#include "tracer/device/cuda/recording.h"

#include <inttypes.h>
#include <stdlib.h>

pthread_mutex_t nbp_cuda_lock = PTHREAD_MUTEX_INITIALIZER;
nbp_cuda_recording nbp_cuda_current;
const nbp_cupti *nbp_cuda_cupti;
uint8_t nbp_cuda_roles[NBP_CUPTI_CB_DOMAIN_RUNTIME_API + 1][NBP_CUDA_MAX_FUNCTIONS];

static nbp_cuda_recording *const recording = &nbp_cuda_current;
static void *subscriber;
static bool is_ignored[NBP_COUNT(nbp_cuda_roles)][NBP_CUDA_MAX_FUNCTIONS]; /* named, with no role */

static bool check(int status, const char *function, nbp_error *error) {
    const char *name = NULL;
    if (status) {
        nbp_cuda_cupti->cuptiGetResultString(status, &name);
    }
    return !status || nbp_fail(error, NBP_ERROR_SYSTEM, "%s failed with %s", function,
                               name ? name : "an unknown error");
}

#define CALL(error, function, ...) check(nbp_cuda_cupti->function(__VA_ARGS__), #function, error)

static bool learn_roles(const nbp_cupti *cupti, nbp_error *error) {
    unsigned all_roles = 0;
    for (uint32_t domain = 1; domain < NBP_COUNT(nbp_cuda_roles); domain++) {
        for (uint32_t function = 1; function < NBP_CUDA_MAX_FUNCTIONS; function++) {
            const char *name = NULL;
            if (cupti->cuptiGetCallbackName(domain, function, &name) == NBP_CUPTI_SUCCESS && name) {
                nbp_cuda_roles[domain][function] = (uint8_t)nbp_cuda_role_of(name);
                is_ignored[domain][function] = !nbp_cuda_roles[domain][function];
                all_roles |= nbp_cuda_roles[domain][function];
            }
        }
    }
    return all_roles || nbp_fail(error, NBP_ERROR_SYSTEM, "CUPTI names none of CUDA's functions");
}

/* Device records get correlation ids only while their calls are traced. Where CUPTI can leave out
 * single functions, the many cheap calls around each launch stay at full speed. The kind comes
 * first, as in Kineto: once it has been disabled, enabling a single function records nothing. */
static bool trace_calls(uint32_t domain, bool is_on, nbp_error *error) {
    const nbp_cupti *cupti = nbp_cuda_cupti;
    bool is_driver = domain == NBP_CUPTI_CB_DOMAIN_DRIVER_API;
    uint32_t kind = is_driver ? NBP_CUPTI_ACTIVITY_KIND_DRIVER : NBP_CUPTI_ACTIVITY_KIND_RUNTIME;
    if (!is_on) {
        return CALL(error, cuptiActivityDisable, kind);
    }
    if (!CALL(error, cuptiActivityEnable, kind)) {
        return false;
    }
    int (*trace_one)(uint32_t, uint8_t) =
        is_driver ? cupti->cuptiActivityEnableDriverApi : cupti->cuptiActivityEnableRuntimeApi;
    for (uint32_t function = 0; function < NBP_CUDA_MAX_FUNCTIONS; function++) {
        if (trace_one && is_ignored[domain][function]) {
            trace_one(function, false); /* A refusal costs only speed. */
        } else if (subscriber && nbp_cuda_roles[domain][function]) {
            /* A function that CUPTI names but refuses shows up as work without a line. */
            cupti->cuptiEnableCallback(1, subscriber, domain, function);
        }
    }
    return true;
}

static bool trace(bool is_on, nbp_error *error) {
    static const uint32_t kinds[] = {
        NBP_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, NBP_CUPTI_ACTIVITY_KIND_MEMCPY,
        NBP_CUPTI_ACTIVITY_KIND_MEMCPY2, NBP_CUPTI_ACTIVITY_KIND_MEMSET};
    bool done = trace_calls(NBP_CUPTI_CB_DOMAIN_DRIVER_API, is_on, error);
    done &= trace_calls(NBP_CUPTI_CB_DOMAIN_RUNTIME_API, is_on, error);
    for (size_t at = 0; at < NBP_COUNT(kinds); at++) {
        done &= is_on ? CALL(error, cuptiActivityEnable, kinds[at])
                      : CALL(error, cuptiActivityDisable, kinds[at]);
    }
    return done;
}

static bool subscribe(nbp_error *error) {
    const nbp_cupti *cupti = nbp_cuda_cupti;
    if (subscriber) {
        cupti->cuptiUnsubscribe(subscriber); /* The parent's, in a child forked during a profile. */
    }
    int status = cupti->cuptiSubscribe(&subscriber, nbp_cuda_on_callback, NULL);
    if (status == NBP_CUPTI_SUCCESS) {
        cupti->cuptiEnableCallback(1, subscriber, NBP_CUPTI_CB_DOMAIN_RESOURCE,
                                   NBP_CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
        cupti->cuptiEnableCallback(1, subscriber, NBP_CUPTI_CB_DOMAIN_RESOURCE,
                                   NBP_CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
        /* Nothing else tells of an error that ends the collection. Older releases refuse it. */
        cupti->cuptiEnableCallback(1, subscriber, NBP_CUPTI_CB_DOMAIN_STATE,
                                   NBP_CUPTI_CBID_STATE_FATAL_ERROR);
        return true;
    }
    subscriber = NULL;
    if (status != NBP_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        return check(status, "cuptiSubscribe", error);
    }
    /* Kineto keeps its subscription when idle, and registers its callbacks anew at each start.
     * Nsight, which the driver loads through this variable, does neither. */
    return (nbp_cuda_has_torch() && !getenv("CUDA_INJECTION64_PATH")) ||
           nbp_fail(error, NBP_ERROR_SYSTEM, "another profiler has subscribed to CUPTI");
}

static void end_recording(void) {
    if (subscriber) {
        nbp_cuda_cupti->cuptiUnsubscribe(subscriber);
        subscriber = NULL;
    }
    pthread_mutex_lock(&nbp_cuda_lock);
    nbp_cuda_origins_free(&recording->origins);
    nbp_array_free(&recording->unclaimed);
    nbp_array_free(&recording->contexts);
    nbp_map_free(&recording->demangled);
    *recording = (nbp_cuda_recording){0};
    pthread_mutex_unlock(&nbp_cuda_lock);
}

bool nbp_cuda_collection_start(const nbp_cupti *cupti, nbp_ledger *ledger, size_t max_records,
                               nbp_error *error) {
    static uint64_t recording_count;
    if (!nbp_cuda_cupti) {
        if (!learn_roles(cupti, error)) {
            return false;
        }
        nbp_cuda_cupti = cupti;
    }
    if (!subscribe(error)) {
        return false;
    }
    uint32_t version = 0;
    cupti->cuptiGetVersion(&version);
    pthread_mutex_lock(&nbp_cuda_lock);
    *recording =
        (nbp_cuda_recording){.id = ++recording_count,
                             .ledger = ledger,
                             .has_callbacks = subscriber != NULL,
                             .clock_offset_ns = nbp_unix_ns() - nbp_monotonic_ns(),
                             .may_misnumber_graphs = version < NBP_CUPTI_GRAPH_IDS_FIXED_VERSION,
                             .origins.limit = max_records};
    pthread_mutex_unlock(&nbp_cuda_lock);
    /* Kineto leaves its own callbacks behind, with a clock that counts ticks. Ours is registered
     * only when it must be, since each registration can put the next kernels on another clock. */
    if ((nbp_cuda_has_our_clock() ||
         CALL(error, cuptiActivityRegisterTimestampCallback, nbp_cuda_read_clock)) &&
        CALL(error, cuptiActivityRegisterCallbacks, nbp_cuda_on_buffer_request,
             nbp_cuda_on_buffer_complete)) {
        size_t earlier_drops;
        cupti->cuptiActivityGetNumDroppedRecords(NULL, 0, &earlier_drops);
        if (trace(true, error)) {
            pthread_mutex_lock(&nbp_cuda_lock);
            recording->may_have_calls = false; /* The readings so far were for our own set-up. */
            pthread_mutex_unlock(&nbp_cuda_lock);
            return true;
        }
        trace(false, NULL);
    }
    end_recording();
    return false;
}

static void *take_context(void) {
    pthread_mutex_lock(&nbp_cuda_lock);
    void *context =
        recording->contexts.count ? recording->contexts.items[--recording->contexts.count] : NULL;
    pthread_mutex_unlock(&nbp_cuda_lock);
    return context;
}

int64_t nbp_cuda_collection_await(const nbp_cuda_driver *driver) {
    pthread_mutex_lock(&nbp_cuda_lock);
    recording->closed_ns = nbp_monotonic_ns();
    bool is_shut_down = recording->shutdown.kind;
    bool has_no_work = subscriber ? !recording->contexts.count : !recording->may_have_calls;
    pthread_mutex_unlock(&nbp_cuda_lock);
    if (is_shut_down) {
        return 0; /* No record would come, and a capture may have begun unseen. */
    }
    if (has_no_work) {
        return 0; /* Whatever is pending is from before the profile. */
    }
    if (!subscriber) {
        nbp_cuda_cupti->cuptiActivityFlushAll(0); /* Only the records tell of a capture. */
    }
    pthread_mutex_lock(&nbp_cuda_lock);
    bool is_capturing = recording->open_captures;
    pthread_mutex_unlock(&nbp_cuda_lock);
    if (is_capturing) {
        return 0;
    }
    nbp_error error = {0};
    int64_t start_ns = nbp_monotonic_ns();
    bool awaited = subscriber || nbp_cuda_await_primary_contexts(driver, &error);
    for (void *context; awaited && (context = take_context());) {
        awaited = nbp_cuda_await_context(driver, context, &error);
    }
    int64_t waited_ns = nbp_monotonic_ns() - start_ns;
    pthread_mutex_lock(&nbp_cuda_lock);
    if (error.kind) {
        nbp_ledger_note(recording->ledger, "The final wait for the GPU failed: %s.", error.message);
    }
    if (!awaited) {
        nbp_ledger_note(
            recording->ledger,
            "The final wait for the GPU was interrupted, so device times may be too low.");
    }
    pthread_mutex_unlock(&nbp_cuda_lock);
    return waited_ns;
}

static void note_gaps(size_t cupti_drops, const nbp_error *error) {
    nbp_ledger *ledger = recording->ledger;
    if (cupti_drops) {
        nbp_ledger_note(ledger, "CUPTI dropped %zu records, so device times may be too low.",
                        cupti_drops);
    }
    if (recording->cut_buffers) {
        nbp_ledger_note(
            ledger,
            "%" PRId64
            " of CUPTI's buffers could not be read to the end, so device times may be too low.",
            recording->cut_buffers);
    }
    if (recording->untimed) {
        nbp_ledger_note(
            ledger, "%" PRId64 " CUDA operations were not measured: %s.", recording->untimed,
            recording->open_captures ? "waiting for them would have broken a graph capture"
                                     : "they had not finished, or CUPTI could not time them");
    }
    if (recording->strays) {
        const char *why = recording->has_launched_graph && recording->may_misnumber_graphs
                              ? "they may be a graph's, which CUPTI before CUDA 13.1 Update 1 can "
                                "fail to tie to its launch after a process's first profile"
                              : "no launch, copy or fill of this profile started them";
        nbp_ledger_note(ledger, "%" PRId64 " CUDA operations (%.3f ms) are left out: %s.",
                        recording->strays, (double)recording->stray_ns / 1e6, why);
    }
    if (error->kind) {
        nbp_ledger_note(ledger, "Device times may be too low: %s.", error->message);
    }
}

void nbp_cuda_collection_stop(nbp_error *shutdown) {
    nbp_error error = {0};
    size_t cupti_drops = 0;
    pthread_mutex_lock(&nbp_cuda_lock);
    *shutdown = recording->shutdown;
    pthread_mutex_unlock(&nbp_cuda_lock);
    if (shutdown->kind) {
        subscriber = NULL; /* It went with the rest, and any call would start CUPTI again. */
    } else {
        trace(false, NULL);
        CALL(&error, cuptiActivityFlushAll, NBP_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        nbp_cuda_cupti->cuptiActivityGetNumDroppedRecords(NULL, 0, &cupti_drops);
    }
    pthread_mutex_lock(&nbp_cuda_lock);
    nbp_cuda_claim_records(true);
    note_gaps(cupti_drops, &error);
    pthread_mutex_unlock(&nbp_cuda_lock);
    end_recording();
}
