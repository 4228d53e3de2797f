/* OpenCL work that was launched, and whose times have yet to be read from its event.
 *
 * No GIL. Call under the recording's lock, except where a comment says otherwise. */
#ifndef NBP_TRACER_DEVICE_OPENCL_PENDING_H
#define NBP_TRACER_DEVICE_OPENCL_PENDING_H

#include "tracer/device/ledger.h"
#include "tracer/device/opencl/api.h"

typedef struct {
    const nbp_cl *cl;
    void *event;        /* one reference is ours */
    void *ready, *done; /* likewise: the fences around it, if it is on a shadow queue */
    bool is_shadowed_on_pocl, has_succeeded;
    nbp_span span;
} nbp_cl_command;

typedef NBP_ARRAY(nbp_cl_command) nbp_cl_commands;

/* A zeroed one is empty. */
typedef struct {
    nbp_cl_commands commands;
    size_t launches_until_sweep;
    int64_t untimed; /* commands that failed, or that the driver gave no times for */
} nbp_cl_pending;

/* Gives the finished commands' times to `ledger`, and moves them to `finished`. Returns the status
 * of the command that has come furthest. */
int32_t nbp_cl_pending_sweep(nbp_cl_pending *pending, nbp_ledger *ledger,
                             nbp_cl_commands *finished);

/* Call before each launch: sweeps now and then, at a constant cost per launch. Returns whether
 * fewer than `limit` commands are pending. */
bool nbp_cl_pending_make_room(nbp_cl_pending *pending, size_t limit, nbp_ledger *ledger,
                              nbp_cl_commands *finished);

/* Whether PoCL is at work on a command's first fence, or on telling the command of its end. */
bool nbp_cl_pending_has_busy_fence(const nbp_cl_pending *pending);

/* These two let go of the events, which can run the user's callbacks: call without the lock. */
void nbp_cl_command_release(const nbp_cl_command *command);
void nbp_cl_commands_release(nbp_cl_commands *commands);

/* The event's execution status; negative when it failed or is no event. */
int32_t nbp_cl_event_status(const nbp_cl *cl, void *event);

/* Whether this thread is in that query, and so has the lock. Intel's driver runs the event's due
 * callbacks there, and the specification lets them enqueue work and release queues. */
extern _Thread_local bool nbp_cl_is_polling;

#endif
