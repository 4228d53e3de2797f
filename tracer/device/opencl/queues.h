/* The command queues that a recording has seen, and their shadows.
 *
 * Profiling cannot be turned on for a queue that exists, and turning it on for a new one would
 * outlast the profile. So work for a queue without profiling runs on a shadow queue that has it,
 * between two fences on the user's queue that keep its place there.
 *
 * No GIL. Call under the recording's lock, except where a comment says otherwise. */
#ifndef NBP_TRACER_DEVICE_OPENCL_QUEUES_H
#define NBP_TRACER_DEVICE_OPENCL_QUEUES_H

#include "tracer/device/ledger.h"
#include "tracer/device/opencl/api.h"

typedef struct {
    void *queue;
    void *scratch; /* out of order only: a buffer, whose migration serves as the fence */
    bool is_on_pocl;
} nbp_cl_shadow;

typedef struct {
    void *id; /* NULL once the user has released it */
    const nbp_cl *cl;
    nbp_ledger_device *device;
    uint32_t number;
    uint64_t launch_count;
    bool has_profiling;
    nbp_cl_shadow shadow; /* empty where none is needed, or none could be made */
} nbp_cl_queue;

/* A zeroed one is empty. */
typedef struct {
    NBP_ARRAY(nbp_cl_queue) rows;
    nbp_map by_id; /* to an index, plus one */
} nbp_cl_queues;

/* Valid until the next call. NULL when `id` is no queue. */
nbp_cl_queue *nbp_cl_queues_get(nbp_cl_queues *queues, const nbp_cl *cl, void *id,
                                nbp_ledger *ledger);

/* The user releases `id`, whose address may then become another queue's. Returns its shadow, for
 * the caller to release. */
nbp_cl_shadow nbp_cl_queues_forget(nbp_cl_queues *queues, void *id);

/* Retains the queues that the user still has, for nbp_cl_queues_flush. */
nbp_cl_queues nbp_cl_queues_retain(const nbp_cl_queues *queues);

void nbp_cl_shadow_retain(const nbp_cl *cl, nbp_cl_shadow shadow);

/* The rest can run the user's callbacks, so call them without the lock. */
void nbp_cl_shadow_release(const nbp_cl *cl, nbp_cl_shadow shadow);
void nbp_cl_queues_free(nbp_cl_queues *queues);

/* Submits the work of the retained queues, and lets them go. */
void nbp_cl_queues_flush(nbp_cl_queues retained);

/* An event that finishes when a command with no wait list could start on `queue`, or NULL. It has
 * none itself, since it stays in the queue even if the driver rejects the work. */
void *nbp_cl_shadow_enter(const nbp_cl *cl, nbp_cl_shadow shadow, void *queue);

/* Makes `queue` treat the shadow's `work` as its own. Returns an event of `queue` that finishes
 * with it, or NULL. */
void *nbp_cl_shadow_leave(const nbp_cl *cl, nbp_cl_shadow shadow, void *queue, void *work);

#endif
