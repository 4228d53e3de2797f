#include "tracer/device/opencl/queues.h"

#include <string.h>

static bool is_pocl(const nbp_cl *cl, void *device) {
    void *platform;
    char name[64] = "";
    return !cl->clGetDeviceInfo(device, NBP_CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL) &&
           !cl->clGetPlatformInfo(platform, NBP_CL_PLATFORM_NAME, sizeof name - 1, name, NULL) &&
           !strcmp(name, "Portable Computing Language");
}

static nbp_cl_shadow make_shadow(const nbp_cl *cl, void *context, void *device,
                                 uint64_t properties) {
    nbp_cl_shadow shadow = {.is_on_pocl = is_pocl(cl, device)};
    if (!cl->clEnqueueBarrierWithWaitList || !cl->clCreateCommandQueue) {
        return shadow;
    }
    uint64_t out_of_order = properties & NBP_CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    if (out_of_order && !(shadow.scratch = cl->clCreateBuffer(context, 0, 1, NULL, NULL))) {
        return shadow;
    }
    shadow.queue = cl->clCreateCommandQueue(context, device,
                                            out_of_order | NBP_CL_QUEUE_PROFILING_ENABLE, NULL);
    return shadow;
}

static nbp_ledger_device *find_device(const nbp_cl *cl, void *id, nbp_ledger *ledger) {
    nbp_ledger_device *device = nbp_ledger_find_device(ledger, (uintptr_t)id);
    if (device) {
        return device;
    }
    char name[256] = "OpenCL device";
    cl->clGetDeviceInfo(id, NBP_CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    return nbp_ledger_add_device(ledger, (uintptr_t)id, name);
}

static nbp_cl_queue *find(const nbp_cl_queues *queues, const void *id) {
    uint64_t found = nbp_map_get(&queues->by_id, (uintptr_t)id);
    return found ? &queues->rows.items[found - 1] : NULL;
}

nbp_cl_queue *nbp_cl_queues_get(nbp_cl_queues *queues, const nbp_cl *cl, void *id,
                                nbp_ledger *ledger) {
    nbp_cl_queue *queue = find(queues, id);
    if (queue && queue->id) {
        return queue;
    }
    void *context, *device;
    uint64_t properties;
    nbp_cl_info *info = cl->clGetCommandQueueInfo;
    if (info(id, NBP_CL_QUEUE_CONTEXT, sizeof context, &context, NULL) ||
        info(id, NBP_CL_QUEUE_DEVICE, sizeof device, &device, NULL) ||
        info(id, NBP_CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL)) {
        return NULL;
    }
    if (!queue && (!(queue = nbp_array_push(&queues->rows)) ||
                   !nbp_map_put(&queues->by_id, (uintptr_t)id, queues->rows.count))) {
        return NULL;
    }
    *queue = (nbp_cl_queue){.id = id,
                            .cl = cl,
                            .device = find_device(cl, device, ledger),
                            .number = (uint32_t)(queue - queues->rows.items) + 1,
                            .has_profiling = properties & NBP_CL_QUEUE_PROFILING_ENABLE};
    if (!queue->has_profiling) {
        queue->shadow = make_shadow(cl, context, device, properties);
    }
    return queue;
}

nbp_cl_shadow nbp_cl_queues_forget(nbp_cl_queues *queues, void *id) {
    nbp_cl_queue *queue = find(queues, id);
    nbp_cl_shadow shadow = {0};
    if (queue) {
        shadow = queue->shadow;
        *queue = (nbp_cl_queue){0};
    }
    return shadow;
}

nbp_cl_queues nbp_cl_queues_retain(const nbp_cl_queues *queues) {
    nbp_cl_queues retained = {0};
    for (size_t at = 0; at < queues->rows.count; at++) {
        nbp_cl_queue *copy = queues->rows.items[at].id ? nbp_array_push(&retained.rows) : NULL;
        if (copy) {
            *copy = queues->rows.items[at];
            copy->cl->clRetainCommandQueue(copy->id);
        }
    }
    return retained;
}

void nbp_cl_queues_flush(nbp_cl_queues retained) {
    for (size_t at = 0; at < retained.rows.count; at++) {
        const nbp_cl_queue *queue = &retained.rows.items[at];
        queue->cl->clFlush(queue->id);
        queue->cl->clReleaseCommandQueue(queue->id);
    }
    nbp_array_free(&retained.rows);
}

void nbp_cl_shadow_retain(const nbp_cl *cl, nbp_cl_shadow shadow) {
    if (shadow.queue) {
        cl->clRetainCommandQueue(shadow.queue);
    }
    if (shadow.scratch) {
        cl->clRetainMemObject(shadow.scratch);
    }
}

void nbp_cl_shadow_release(const nbp_cl *cl, nbp_cl_shadow shadow) {
    if (shadow.queue) {
        cl->clReleaseCommandQueue(shadow.queue);
    }
    if (shadow.scratch) {
        cl->clReleaseMemObject(shadow.scratch);
    }
}

void nbp_cl_queues_free(nbp_cl_queues *queues) {
    for (size_t at = 0; at < queues->rows.count; at++) {
        nbp_cl_shadow_release(queues->rows.items[at].cl, queues->rows.items[at].shadow);
    }
    nbp_array_free(&queues->rows);
    nbp_map_free(&queues->by_id);
}

/* On an out-of-order queue, a barrier would hold up later work, and a marker waits for earlier work
 * (on PoCL even with a wait list). An idle command is ordered just as the user's would have been.
 */
static void *fence(const nbp_cl *cl, nbp_cl_shadow shadow, void *queue, void *const *awaited) {
    void *event = NULL;
    uint32_t count = awaited != NULL;
    int32_t status =
        shadow.scratch ? cl->clEnqueueMigrateMemObjects(queue, 1, &shadow.scratch,
                                                        NBP_CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
                                                        count, awaited, &event)
                       : cl->clEnqueueBarrierWithWaitList(queue, count, awaited, &event);
    return status == NBP_CL_SUCCESS ? event : NULL;
}

void *nbp_cl_shadow_enter(const nbp_cl *cl, nbp_cl_shadow shadow, void *queue) {
    void *ready = fence(cl, shadow, queue, NULL);
    /* A queue may wait for another's event only once that other queue has been flushed. */
    cl->clFlush(queue);
    return ready;
}

void *nbp_cl_shadow_leave(const nbp_cl *cl, nbp_cl_shadow shadow, void *queue, void *work) {
    cl->clFlush(shadow.queue);
    return fence(cl, shadow, queue, &work);
}
