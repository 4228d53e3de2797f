#include "tracer/device/cuda/other_profilers.h"

#include "tracer/device/cuda/recording.h"
#include "tracer/hooks/imports.h"

#include <stdatomic.h>

static const nbp_cupti *cupti;
static void (*make_way)(void);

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

static int enable(uint32_t kind) {
    make_way();
    nbp_other_profilers_admit();
    return cupti->cuptiActivityEnable(kind);
}

static int subscribe(void **subscriber, nbp_cupti_callback *callback, void *user) {
    make_way();
    nbp_other_profilers_admit();
    return cupti->cuptiSubscribe(subscriber, callback, user);
}

/* With TEARDOWN_CUPTI=1, Kineto does this in the first CUDA call after its profile. That call may
 * be our final wait, so making way from here could deadlock. */
static int finalize(void) {
    nbp_cuda_on_shutdown("another profiler shut CUPTI down, so run the cell again");
    return cupti->cuptiFinalize();
}

static const char *const names[] = {"cuptiActivityRegisterCallbacks",
                                    "cuptiActivityRegisterTimestampCallback",
                                    "cuptiActivityEnable",
                                    "cuptiSubscribe",
                                    "cuptiFinalize",
                                    NULL};

/* A library with a libcupti of its own is left alone. */
static void *choose_hook(size_t index, void *target) {
    void *const pairs[][2] = {{cupti->cuptiActivityRegisterCallbacks, register_callbacks},
                              {cupti->cuptiActivityRegisterTimestampCallback, register_clock},
                              {cupti->cuptiActivityEnable, enable},
                              {cupti->cuptiSubscribe, subscribe},
                              {cupti->cuptiFinalize, finalize}};
    return target == pairs[index][0] ? pairs[index][1] : NULL;
}

static nbp_redirects redirects = {.names = names, .choose = choose_hook};

void nbp_other_profilers_watch(const nbp_cupti *functions, void (*on_start)(void)) {
    cupti = functions;
    make_way = on_start;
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
