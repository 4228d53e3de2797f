#include "tracer/device/cuda/collection.h"

#include "tracer/device/cuda/allocations.h"
#include "tracer/device/cuda/driver.h"
#include "tracer/device/cuda/recording.h"
#include "tracer/device/cuda/subscription.h"

#include <inttypes.h>

pthread_mutex_t nbp_cuda_lock = PTHREAD_MUTEX_INITIALIZER;
nbp_cuda_recording nbp_cuda_current;
const nbp_cupti *nbp_cuda_cupti;
uint8_t nbp_cuda_roles[NBP_CUPTI_CB_DOMAIN_RUNTIME_API + 1][NBP_CUDA_MAX_FUNCTIONS];

static nbp_cuda_recording *const recording = &nbp_cuda_current;
static bool is_ignored[NBP_COUNT(nbp_cuda_roles)][NBP_CUDA_MAX_FUNCTIONS]; /* named, with no role */

static bool learn_roles(const nbp_cupti *cupti, nbp_error *error) {
    unsigned all_roles = 0;
    for (uint32_t domain = 1; domain < NBP_COUNT(nbp_cuda_roles); domain++) {
        for (uint32_t function = 1; function < NBP_CUDA_MAX_FUNCTIONS; function++) {
            const char *name = NULL;
            if (cupti->cuptiGetCallbackName(domain, function, &name) == NBP_CUPTI_SUCCESS && name) {
                nbp_cuda_roles[domain][function] = (uint8_t)nbp_cuda_role_of(name);
                is_ignored[domain][function] = !nbp_cuda_roles[domain][function];
                nbp_cuda_allocations_learn(function, name);
                all_roles |= nbp_cuda_roles[domain][function];
            }
        }
    }
    return all_roles || nbp_fail(error, NBP_ERROR_SYSTEM, "CUPTI names none of CUDA's functions");
}

static bool subscribe(const nbp_cupti *cupti, nbp_cupti_clients clients, nbp_error *error) {
    static const nbp_cupti_receivers receivers = {nbp_cuda_on_callback, nbp_cuda_on_buffer_request,
                                                  nbp_cuda_on_buffer_complete};
    static bool knows_roles;
    nbp_cuda_cupti = cupti;
    if (!knows_roles && !(knows_roles = learn_roles(cupti, error))) {
        return false;
    }
    return nbp_cupti_subscribe(cupti, &receivers, clients, error);
}

/* Kineto keeps its subscription when it is idle, and registers its callbacks anew at each start, so
 * its records can be borrowed. CUPTI does not say who the subscriber is. It is taken for Kineto
 * only if nobody else could be, and Kineto has run: that leaves its clock behind, until ours
 * replaces it. */
static bool is_idle_kineto(nbp_cupti_clients clients) {
    uint64_t unused;
    return clients.has_kineto && !clients.has_others && !nbp_cupti_read_clock(&unused) &&
           (nbp_cuda_has_our_clock() || !nbp_cuda_clock_is_default(nbp_cupti_read_clock));
}

/* After this, nbp_cupti_is_subscribed tells whether there are callbacks. */
static bool join_cupti(const nbp_cupti *cupti, nbp_cupti_clients clients, nbp_error *error) {
    nbp_error refusal = {0};
    if (subscribe(cupti, clients, &refusal)) {
        return true;
    }
    if (nbp_cupti_is_taken() && is_idle_kineto(clients)) {
        return nbp_cupti_borrow(error);
    }
    return nbp_fail(error, refusal.kind, "%s", refusal.message);
}

bool nbp_cuda_collection_can_start(const nbp_cupti *cupti, nbp_cupti_clients clients,
                                   nbp_error *error) {
    bool is_connected = join_cupti(cupti, clients, error);
    nbp_cupti_unsubscribe();
    return is_connected;
}

static void ask_for_callbacks(bool wants_memory) {
    /* A function that CUPTI names but refuses shows up as work without a line. */
    for (uint32_t domain = 1; domain < NBP_COUNT(nbp_cuda_roles); domain++) {
        for (uint32_t function = 1; function < NBP_CUDA_MAX_FUNCTIONS; function++) {
            if (nbp_cuda_roles[domain][function] ||
                (wants_memory && nbp_cuda_is_allocation(domain, function))) {
                nbp_cupti_enable_callback(domain, function);
            }
        }
    }
    nbp_cupti_enable_callback(NBP_CUPTI_CB_DOMAIN_RESOURCE,
                              NBP_CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    nbp_cupti_enable_callback(NBP_CUPTI_CB_DOMAIN_RESOURCE,
                              NBP_CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
    /* Nothing else tells of an error that ends the collection. Older releases refuse it. */
    nbp_cupti_enable_callback(NBP_CUPTI_CB_DOMAIN_STATE, NBP_CUPTI_CBID_STATE_FATAL_ERROR);
}

/* Device records get correlation ids only while their calls are traced. Where CUPTI can leave out
 * single functions, the many cheap calls around each launch stay at full speed. The kind comes
 * first, as in Kineto: once it has been disabled, enabling a single function records nothing. */
static bool trace_calls(uint32_t domain, uint32_t kind, bool is_on, nbp_error *error) {
    if (!nbp_cupti_set_kind(kind, is_on, error)) {
        return false;
    }
    for (uint32_t function = 0; is_on && function < NBP_CUDA_MAX_FUNCTIONS; function++) {
        if (is_ignored[domain][function]) {
            nbp_cupti_leave_out(domain, function);
        }
    }
    return true;
}

static bool trace(bool is_on, nbp_error *error) {
    uint32_t version = nbp_cuda_cupti->version;
    bool done =
        trace_calls(NBP_CUPTI_CB_DOMAIN_DRIVER_API, NBP_CUPTI_ACTIVITY_KIND_DRIVER, is_on, error);
    done &=
        trace_calls(NBP_CUPTI_CB_DOMAIN_RUNTIME_API, NBP_CUPTI_ACTIVITY_KIND_RUNTIME, is_on, error);
    done &= nbp_cupti_set_kind(NBP_CUPTI_ACTIVITY_KIND_MEMCPY, is_on, error);
    done &= nbp_cupti_set_kind(NBP_CUPTI_ACTIVITY_KIND_MEMCPY2, is_on, error);
    done &= nbp_cupti_set_kind(NBP_CUPTI_ACTIVITY_KIND_MEMSET, is_on, error);
    if (!nbp_cupti_has_fault(version, NBP_CUPTI_HIDES_STALLS)) {
        done &= nbp_cupti_set_kind(NBP_CUPTI_ACTIVITY_KIND_OVERHEAD, is_on, error);
    }
    if (is_on ? done : !nbp_cupti_has_fault(version, NBP_CUPTI_DEADLOCKS_ON_DISABLE)) {
        done &= nbp_cupti_set_kind(NBP_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, is_on, error);
    }
    return done;
}

/* With callbacks, CUPTI keeps whatever clock it has, since a new one can cost kernels their times.
 * Without them, only our own can tell where a call came from. It is registered just when it must
 * be: each registration can put the next kernels on another clock. */
static bool set_up_clock(nbp_cuda_clock *clock, nbp_error *error) {
    if (nbp_cupti_is_subscribed()) {
        return nbp_cupti_check(nbp_cuda_clock_measure(clock, nbp_cupti_read_clock),
                               "cuptiGetTimestamp", error);
    }
    *clock = (nbp_cuda_clock){(uint64_t)nbp_unix_ns(), nbp_monotonic_ns(), 1};
    return nbp_cuda_has_our_clock() ||
           nbp_cupti_check(
               nbp_cuda_cupti->cuptiActivityRegisterTimestampCallback(nbp_cuda_read_clock),
               "cuptiActivityRegisterTimestampCallback", error);
}

static void end_recording(void) {
    nbp_cupti_unsubscribe();
    pthread_mutex_lock(&nbp_cuda_lock);
    nbp_cuda_origins_free(&recording->origins);
    nbp_cuda_graphs_free(&recording->graphs);
    nbp_array_free(&recording->unclaimed);
    nbp_array_free(&recording->contexts);
    nbp_map_free(&recording->demangled);
    *recording = (nbp_cuda_recording){0};
    pthread_mutex_unlock(&nbp_cuda_lock);
}

bool nbp_cuda_collection_start(const nbp_cupti *cupti, nbp_cupti_clients clients,
                               nbp_ledger *ledger, const nbp_device_settings *settings,
                               nbp_error *error) {
    size_t max_records = (size_t)settings->max_device_records;
    static uint64_t recording_count;
    nbp_cuda_clock clock;
    if (!join_cupti(cupti, clients, error) || !set_up_clock(&clock, error)) {
        nbp_cupti_unsubscribe();
        return false;
    }
    pthread_mutex_lock(&nbp_cuda_lock);
    *recording = (nbp_cuda_recording){.id = ++recording_count,
                                      .ledger = ledger,
                                      .has_callbacks = nbp_cupti_is_subscribed(),
                                      .takes_buffers = true,
                                      .clock = clock,
                                      .origins.limit = max_records,
                                      .graphs.limit = max_records};
    pthread_mutex_unlock(&nbp_cuda_lock);
    if (nbp_cupti_is_subscribed()) {
        ask_for_callbacks(settings->wants_memory);
    } else if (settings->wants_memory) {
        pthread_mutex_lock(&nbp_cuda_lock);
        nbp_ledger_note(ledger, "Another profiler has CUPTI's callbacks, so of CUDA's memory only "
                                "torch's tensors were counted.");
        pthread_mutex_unlock(&nbp_cuda_lock);
    }
    nbp_cupti_take_dropped_count();
    if (!trace(true, error)) {
        trace(false, NULL);
        end_recording();
        return false;
    }
    pthread_mutex_lock(&nbp_cuda_lock);
    recording->may_have_calls = false; /* The readings so far were for our own set-up. */
    pthread_mutex_unlock(&nbp_cuda_lock);
    return true;
}

void nbp_cuda_collection_catch_up(void) {
    pthread_mutex_lock(&nbp_cuda_lock);
    bool is_shut_down = recording->shutdown.kind;
    pthread_mutex_unlock(&nbp_cuda_lock);
    if (!is_shut_down) {
        nbp_cuda_cupti->cuptiActivityFlushAll(0);
    }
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
    bool has_no_work =
        nbp_cupti_is_subscribed() ? !recording->contexts.count : !recording->may_have_calls;
    pthread_mutex_unlock(&nbp_cuda_lock);
    if (is_shut_down) {
        return 0; /* No record would come, and a capture may have begun unseen. */
    }
    if (has_no_work) {
        return 0; /* Whatever is pending is from before the profile. */
    }
    if (!nbp_cupti_is_subscribed()) {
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
    bool awaited = nbp_cupti_is_subscribed() || nbp_cuda_await_primary_contexts(driver, &error);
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

static const char *why_untimed(void) {
    if (recording->open_captures) {
        return "waiting for them would have broken a graph capture";
    }
    if (nbp_cupti_has_fault(nbp_cuda_cupti->version, NBP_CUPTI_LOSES_TIMES) &&
        (!recording->has_callbacks || recording->clock.ns_per_tick != 1)) {
        return "they had not finished, or CUPTI lost their times, as this release can once "
               "torch.profiler has run";
    }
    return "they had not finished, or CUPTI could not time them";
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
        nbp_ledger_note(ledger, "%" PRId64 " CUDA operations were not measured: %s.",
                        recording->untimed, why_untimed());
    }
    if (recording->strays) {
        nbp_ledger_note(ledger,
                        "%" PRId64 " CUDA operations (%.3f ms) are left out: no launch, copy or "
                        "fill of this profile started them.",
                        recording->strays, (double)recording->stray_ns / 1e6);
    }
    if (recording->has_host_callbacks) {
        nbp_ledger_note(ledger, "Waits for the GPU may be too low: a wait through a host callback, "
                                "as in JAX, is not counted.");
    }
    if (error->kind) {
        nbp_ledger_note(ledger, "Device times may be too low: %s.", error->message);
    }
}

/* A forced flush takes every subscriber's unfinished records, which then never get their times. */
static void take_last_records(nbp_error *error) {
    const nbp_cupti *cupti = nbp_cuda_cupti;
    bool is_shared = nbp_cupti_is_shared();
    nbp_cupti_check(
        cupti->cuptiActivityFlushAll(is_shared ? 0 : NBP_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED),
        "cuptiActivityFlushAll", error);
    if (is_shared && nbp_cuda_lent_buffer_count()) {
        nbp_error_set(error, NBP_ERROR_SYSTEM,
                      "some work had not finished, and reading its records would have cost another "
                      "profiler its own");
    }
}

void nbp_cuda_collection_stop(nbp_error *shutdown) {
    nbp_error error = {0};
    size_t cupti_drops = 0;
    pthread_mutex_lock(&nbp_cuda_lock);
    *shutdown = recording->shutdown;
    pthread_mutex_unlock(&nbp_cuda_lock);
    if (shutdown->kind) {
        nbp_cupti_forget_subscription(); /* Any call would start CUPTI again. */
    } else {
        trace(false, NULL);
        if (nbp_cupti_has_fault(nbp_cuda_cupti->version, NBP_CUPTI_DEADLOCKS_ON_DISABLE)) {
            take_last_records(&error); /* Kernels are still traced, and these may need a buffer. */
            pthread_mutex_lock(&nbp_cuda_lock);
            recording->takes_buffers = false;
            pthread_mutex_unlock(&nbp_cuda_lock);
        }
        take_last_records(&error);
        cupti_drops = nbp_cupti_take_dropped_count();
    }
    pthread_mutex_lock(&nbp_cuda_lock);
    nbp_cuda_claim_records(true);
    note_gaps(cupti_drops, &error);
    pthread_mutex_unlock(&nbp_cuda_lock);
    end_recording();
}
