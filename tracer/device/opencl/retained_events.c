#include "tracer/device/opencl/retained_events.h"

#include "base/array.h"

#include <pthread.h>

typedef struct {
    const nbp_cl *cl;
    void *event;
} retained_event;

typedef NBP_ARRAY(retained_event) retained_events;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static retained_events kept;

void nbp_cl_retained_events_keep(const nbp_cl *cl, void *event) {
    pthread_mutex_lock(&lock);
    retained_event *slot = nbp_array_push(&kept);
    if (slot) { /* otherwise it is kept for good */
        *slot = (retained_event){cl, event};
    }
    pthread_mutex_unlock(&lock);
}

void nbp_cl_retained_events_sweep(void) {
    pthread_mutex_lock(&lock);
    retained_events taken = kept;
    kept = (retained_events){0};
    pthread_mutex_unlock(&lock);
    for (size_t at = 0; at < taken.count; at++) {
        retained_event each = taken.items[at];
        int32_t status = NBP_CL_COMPLETE;
        each.cl->clGetEventInfo(each.event, NBP_CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                &status, NULL);
        if (status != NBP_CL_COMPLETE) {
            nbp_cl_retained_events_keep(each.cl, each.event);
        } else {
            each.cl->clReleaseEvent(each.event);
        }
    }
    nbp_array_free(&taken);
}

void nbp_cl_retained_events_abandon(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    kept = (retained_events){0};
}
