#include "tracer/device/cuda/other_profilers.h"

#include "tracer/device/cuda/recording.h"
#include "tracer/device/cuda/subscription.h"
#include "tracer/hooks/imports.h"

#include <stdatomic.h>
#include <string.h>

typedef int subscribe_function(void **subscriber, nbp_cupti_callback *callback, void *user);

static _Atomic(const nbp_cupti *) cupti;
static void (*_Atomic end_collection)(void);

/* Those of other copies of libcupti, such as Proton's own. The driver serves only one copy. */
static _Atomic(subscribe_function *) other_subscribes[3];

static atomic_bool is_holding;
static _Atomic(nbp_cupti_request *) held_request;
static _Atomic(nbp_cupti_complete *) held_complete;
static _Atomic(nbp_cupti_clock *) held_clock;

static int register_held(void) {
    nbp_cupti_clock *clock = atomic_exchange(&held_clock, NULL);
    nbp_cupti_request *request = atomic_exchange(&held_request, NULL);
    int status = clock ? cupti->cuptiActivityRegisterTimestampCallback(clock) : NBP_CUPTI_SUCCESS;
    return request ? cupti->cuptiActivityRegisterCallbacks(request, held_complete) : status;
}

static int register_callbacks(nbp_cupti_request *request, nbp_cupti_complete *complete) {
    held_complete = complete;
    held_request = request;
    return is_holding ? NBP_CUPTI_SUCCESS : register_held();
}

static int register_clock(nbp_cupti_clock *clock) {
    held_clock = clock;
    return is_holding ? NBP_CUPTI_SUCCESS : register_held();
}

static void make_way(void) {
    end_collection();
    nbp_other_profilers_admit();
}

/* Once we use V2, CUPTI refuses a client of V1 whether we make way or not. */
static void make_way_for_v1(void) {
    if (!nbp_cupti_is_v2()) {
        make_way();
    }
}

static int enable(uint32_t kind) {
    make_way_for_v1();
    return cupti->cuptiActivityEnable(kind);
}

static int subscribe(void **subscriber, nbp_cupti_callback *callback, void *user) {
    make_way_for_v1();
    return cupti->cuptiSubscribe(subscriber, callback, user);
}

static int subscribe_v2(void **subscriber, nbp_cupti_callback *callback, void *user,
                        nbp_cupti_subscriber_options *options) {
    if (nbp_cupti_is_v2() && options &&
        options->size_bytes > offsetof(nbp_cupti_subscriber_options, allows_others) &&
        options->allows_others) {
        nbp_cupti_mark_shared();
    } else {
        make_way();
    }
    return cupti->cuptiSubscribe_v2(subscriber, callback, user, options);
}

#define SUBSCRIBE_TO_OTHER(index)                                                                  \
    static int subscribe_##index(void **subscriber, nbp_cupti_callback *callback, void *user) {    \
        make_way();                                                                                \
        return other_subscribes[index](subscriber, callback, user);                                \
    }
SUBSCRIBE_TO_OTHER(0)
SUBSCRIBE_TO_OTHER(1)
SUBSCRIBE_TO_OTHER(2)

/* With TEARDOWN_CUPTI=1, Kineto does this in the first CUDA call after its profile. That call may
 * be our final wait, so making way from here could deadlock. */
static int finalize(void) {
    nbp_cuda_on_shutdown("another profiler shut CUPTI down, so run the cell again");
    return cupti->cuptiFinalize();
}

static const char *const names[] = {"cuptiActivityRegisterCallbacks",
                                    "cuptiActivityRegisterTimestampCallback",
                                    "cuptiActivityEnable",
                                    "cuptiFinalize",
                                    "cuptiSubscribe_v2",
                                    "cuptiSubscribe",
                                    NULL};

enum {
    HOOK_COUNT = NBP_COUNT(names) - 1 + NBP_COUNT(other_subscribes)
};

static void *const hooks[HOOK_COUNT] = {register_callbacks, register_clock, enable,
                                        finalize,           subscribe_v2,   subscribe,
                                        subscribe_0,        subscribe_1,    subscribe_2};

/* What each of `hooks` stands for, or NULL. */
static void list_originals(void *originals[HOOK_COUNT]) {
    void *const listed[HOOK_COUNT] = {cupti->cuptiActivityRegisterCallbacks,
                                      cupti->cuptiActivityRegisterTimestampCallback,
                                      cupti->cuptiActivityEnable,
                                      cupti->cuptiFinalize,
                                      cupti->cuptiSubscribe_v2,
                                      cupti->cuptiSubscribe,
                                      other_subscribes[0],
                                      other_subscribes[1],
                                      other_subscribes[2]};
    memcpy(originals, listed, sizeof listed);
}

void *nbp_other_profilers_hook(void *function) {
    void *originals[HOOK_COUNT] = {0};
    if (cupti) {
        list_originals(originals);
    }
    for (size_t at = 0; at < HOOK_COUNT; at++) {
        if (function == originals[at]) {
            return hooks[at];
        }
    }
    return NULL;
}

static void *choose_hook(size_t index, void *target) {
    (void)index;
    return nbp_other_profilers_hook(target);
}

static nbp_redirects redirects = {.names = names, .choose = choose_hook};

static void find_other_cupti(const nbp_library *library, void *context) {
    (void)context;
    subscribe_function *found = nbp_library_is_named(library, "libcupti")
                                    ? nbp_library_symbol(library, "cuptiSubscribe")
                                    : NULL;
    for (size_t at = 0; at < NBP_COUNT(other_subscribes) && found; at++) {
        if (!other_subscribes[at] && !nbp_other_profilers_hook(found) &&
            nbp_library_keep(library)) {
            other_subscribes[at] = found;
        }
    }
}

/* A client that asked dlsym while we were not watching has kept CUPTI's own functions. */
static void hook_kept_functions(const nbp_library *library, void *context) {
    (void)context;
    if (nbp_cupti_is_looked_up_by(library)) {
        void *originals[HOOK_COUNT];
        list_originals(originals);
        nbp_library_replace_pointers(library, originals, hooks, HOOK_COUNT);
    }
}

void nbp_other_profilers_watch(const nbp_cupti *functions, nbp_cupti_clients clients,
                               void (*on_start)(void)) {
    static nbp_library_cursor cursor;
    end_collection = on_start;
    cupti = functions;
    nbp_libraries_visit(&cursor, find_other_cupti, NULL);
    if (clients.has_others && !redirects.is_on) {
        nbp_libraries_visit(NULL, hook_kept_functions, NULL);
    }
    nbp_redirects_set(&redirects, true);
}

void nbp_other_profilers_unwatch(void) {
    nbp_redirects_set(&redirects, false);
}

void nbp_other_profilers_hold(void) {
    is_holding = true;
}

void nbp_other_profilers_admit(void) {
    is_holding = false;
    register_held();
}
