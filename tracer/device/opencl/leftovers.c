#include "tracer/device/opencl/leftovers.h"

#include "base/array.h"

#include <pthread.h>

typedef struct {
    const nbp_cl *cl;
    void *event;
} leftover;

typedef NBP_ARRAY(leftover) leftovers;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static leftovers kept;

void nbp_cl_leftovers_keep(const nbp_cl *cl, void *event) {
    pthread_mutex_lock(&lock);
    leftover *slot = nbp_array_push(&kept);
    if (slot) { /* otherwise it is kept for good */
        *slot = (leftover){cl, event};
    }
    pthread_mutex_unlock(&lock);
}

void nbp_cl_leftovers_sweep(void) {
    pthread_mutex_lock(&lock);
    leftovers taken = kept;
    kept = (leftovers){0};
    pthread_mutex_unlock(&lock);
    for (size_t at = 0; at < taken.count; at++) {
        leftover each = taken.items[at];
        int32_t status = NBP_CL_COMPLETE;
        each.cl->clGetEventInfo(each.event, NBP_CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                &status, NULL);
        if (status != NBP_CL_COMPLETE) {
            nbp_cl_leftovers_keep(each.cl, each.event);
        } else {
            each.cl->clReleaseEvent(each.event);
        }
    }
    nbp_array_free(&taken);
}

void nbp_cl_leftovers_abandon(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    kept = (leftovers){0};
}
