/* What each intercepted OpenCL call does. */
#include "tracer/device/opencl/calls.h"
#include "tracer/device/opencl/recording.h"
#include "tracer/memory/tracker.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define ARGUMENT(type, at) (*(type *)arguments[at]) /* NOLINT(bugprone-macro-parentheses) */

enum {
    NO_STAND_IN = 1,
    SHORT_WAIT_LIST = 8,
    LAUNCHES_PER_ALIGNMENT = 16,
    FENCE_PAUSE_NS = 50000,
    FENCE_PATIENCE_NS = 250000000,
};

static nbp_cl_recording *const recording = &nbp_cl_current;

/* Takes the lock and returns the recording's id. Without a recording, or in a callback that our own
 * poll ran, 0 and no lock. */
static uint64_t enter(void) {
    if (nbp_cl_is_polling) {
        return 0;
    }
    pthread_mutex_lock(&recording->lock);
    uint64_t id = recording->id;
    if (!id) {
        pthread_mutex_unlock(&recording->lock);
    }
    return id;
}

static void leave(void) {
    pthread_mutex_unlock(&recording->lock);
}

/* Takes the lock, if the recording `id` is still on. */
static bool reenter(uint64_t id) {
    uint64_t current = enter();
    if (current && current != id) {
        leave();
    }
    return current && current == id;
}

static const char *kernel_name(const nbp_cl_hook *hook, void *kernel) {
    nbp_cl_info *info = hook->cl->clGetKernelInfo;
    char short_name[256];
    size_t size_bytes = 0;
    if (!kernel || info(kernel, NBP_CL_KERNEL_FUNCTION_NAME, 0, NULL, &size_bytes) || !size_bytes) {
        return hook->call->name;
    }
    char *name = size_bytes <= sizeof short_name ? short_name : malloc(size_bytes);
    const char *kept = name && !info(kernel, NBP_CL_KERNEL_FUNCTION_NAME, size_bytes, name, NULL)
                           ? nbp_ledger_keep(recording->ledger, name)
                           : hook->call->name;
    if (name != short_name) {
        free(name);
    }
    return kept;
}

/* Work behind a user event may never run, so the final wait must know of one. */
static void look_for_user_events(const nbp_cl_hook *hook, void **arguments) {
    uint32_t count = ARGUMENT(uint32_t, hook->wait_list_at);
    void *const *awaited = ARGUMENT(void *const *, hook->wait_list_at + 1);
    for (uint32_t at = 0; at < count && !recording->awaits_user_event; at++) {
        uint32_t type = 0;
        hook->cl->clGetEventInfo(awaited[at], NBP_CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
        recording->awaits_user_event = type == NBP_CL_COMMAND_USER &&
                                       nbp_cl_event_status(hook->cl, awaited[at]) > NBP_CL_COMPLETE;
    }
}

/* An event that is no stand-in may have the address of one that is gone. */
static void note_event(const nbp_cl_hook *hook, void **arguments, bool is_stand_in) {
    void **event = ARGUMENT(void **, hook->wait_list_at + 2);
    if (event && (is_stand_in || nbp_map_get(&recording->stand_in_types, (uintptr_t)*event))) {
        nbp_map_put(&recording->stand_in_types, (uintptr_t)*event,
                    is_stand_in ? hook->call->command_type : NO_STAND_IN);
    }
}

/* One call that launches work, on its way through. */
typedef struct {
    nbp_cl_command command;
    nbp_cl_shadow shadow;
    enum {
        DIRECT,
        SHADOWED,
        DROPPED,
        UNTIMED
    } route;
    bool has_stand_in; /* the user got a fence's event for the work's */
} launch;

static void plan(const nbp_cl_hook *hook, void *id, launch *work, nbp_cl_commands *finished) {
    nbp_ledger *ledger = recording->ledger;
    bool has_room =
        nbp_cl_pending_make_room(&recording->pending, recording->max_pending, ledger, finished);
    nbp_cl_queue *queue = nbp_cl_queues_get(&recording->queues, hook->cl, id, ledger);
    *work = (launch){.command = {.cl = hook->cl, .span.launch = nbp_ledger_launch(ledger)}};
    work->route = !has_room                       ? DROPPED
                  : queue && queue->has_profiling ? DIRECT
                  : queue && queue->shadow.queue  ? SHADOWED
                                                  : UNTIMED;
    if (queue) {
        work->command.span.device = queue->device;
        work->command.span.queue = queue->number;
        /* A queue's first launches, and a few of the rest, align the device's clock with ours. */
        uint64_t count = queue->launch_count++;
        if (count < LAUNCHES_PER_ALIGNMENT || count % LAUNCHES_PER_ALIGNMENT == 0) {
            work->command.span.launch.host_ns = nbp_monotonic_ns();
        }
    }
    if (work->route == SHADOWED) {
        work->shadow = queue->shadow;
        work->command.is_shadowed_on_pocl = queue->shadow.is_on_pocl;
        nbp_cl_shadow_retain(hook->cl, work->shadow);
    }
}

static bool launch_directly(const nbp_cl_hook *hook, void *result, void **arguments, launch *work) {
    void **users_event = ARGUMENT(void **, hook->wait_list_at + 2), **event = &work->command.event;
    void *changed[NBP_CL_MAX_PARAMETERS];
    memcpy(changed, arguments, hook->cif.nargs * sizeof *changed);
    changed[hook->wait_list_at + 2] = &event;
    bool launched = nbp_cl_forward(hook, result, changed);
    if (users_event && *event) {
        *users_event = *event;
        hook->cl->clRetainEvent(*event);
    }
    return launched;
}

static bool blocks(const nbp_cl_hook *hook, void **arguments) {
    return hook->blocking_at >= 0 && ARGUMENT(uint32_t, hook->blocking_at);
}

/* Waits as the driver would have. A map gives its status through its last parameter. */
static bool wait_for(const nbp_cl_hook *hook, void *result, void **arguments, void *event) {
    int32_t status = hook->cl->clWaitForEvents(1, &event);
    if (status && hook->call->signature[0] == 'p') {
        int32_t *users_status = ARGUMENT(int32_t *, hook->cif.nargs - 1);
        *(void **)result = NULL;
        if (users_status) {
            *users_status = status;
        }
    } else if (status) {
        *(ffi_sarg *)result = status;
    }
    return status == NBP_CL_SUCCESS;
}

/* The work never blocks, for the second fence must be in place before another thread uses the
 * queue. `awaited` has room for the user's wait list and the first fence. */
static bool launch_between_fences(const nbp_cl_hook *hook, void *result, void **arguments,
                                  launch *work, void **awaited) {
    nbp_cl_command *command = &work->command;
    int list_at = hook->wait_list_at;
    uint32_t count = 0, no = 0;
    for (; count < ARGUMENT(uint32_t, list_at); count++) {
        awaited[count] = ARGUMENT(void *const *, list_at + 1)[count];
    }
    awaited[count++] = command->ready;
    void *changed[NBP_CL_MAX_PARAMETERS], **event = &command->event;
    memcpy(changed, arguments, hook->cif.nargs * sizeof *changed);
    changed[0] = &work->shadow.queue;
    changed[list_at] = &count;
    changed[list_at + 1] = &awaited;
    changed[list_at + 2] = &event;
    if (hook->blocking_at >= 0) {
        changed[hook->blocking_at] = &no;
    }
    bool launched = nbp_cl_forward(hook, result, changed);
    if (*event) {
        command->done = nbp_cl_shadow_leave(hook->cl, work->shadow, ARGUMENT(void *, 0), *event);
        void *last = command->done ? command->done : *event;
        void **users_event = ARGUMENT(void **, list_at + 2);
        if ((!blocks(hook, arguments) || wait_for(hook, result, arguments, last)) && users_event) {
            hook->cl->clRetainEvent(last);
            *users_event = last;
            work->has_stand_in = command->done;
        }
    }
    return launched;
}

static bool launch_on_shadow(const nbp_cl_hook *hook, void *result, void **arguments,
                             launch *work) {
    size_t count = ARGUMENT(uint32_t, hook->wait_list_at);
    void *few[SHORT_WAIT_LIST];
    void **awaited = count < SHORT_WAIT_LIST ? few : calloc(count + 1, sizeof *awaited);
    /* A list that contradicts its length is for the call itself to report. */
    if (awaited && !count == !ARGUMENT(void *, hook->wait_list_at + 1)) {
        work->command.ready = nbp_cl_shadow_enter(hook->cl, work->shadow, ARGUMENT(void *, 0));
    }
    bool launched = work->command.ready
                        ? launch_between_fences(hook, result, arguments, work, awaited)
                        : nbp_cl_forward(hook, result, arguments);
    if (awaited != few) {
        free(awaited);
    }
    return launched;
}

/* Takes the command's events, unless it cannot keep them. */
static void record(const nbp_cl_hook *hook, void **arguments, launch *work) {
    if (!blocks(hook, arguments)) { /* what that waited for is over, and may have been freed */
        look_for_user_events(hook, arguments);
    }
    note_event(hook, arguments, work->has_stand_in);
    nbp_cl_command *slot =
        work->command.event ? nbp_array_push(&recording->pending.commands) : NULL;
    if (slot) {
        *slot = work->command;
        slot->span.kind = hook->call->kind;
        slot->span.name = hook->kernel_at < 0
                              ? hook->call->name
                              : kernel_name(hook, ARGUMENT(void *, hook->kernel_at));
        work->command.event = work->command.ready = work->command.done = NULL;
    } else if (work->route == DROPPED) {
        nbp_ledger_drop(recording->ledger, 1);
    } else {
        recording->pending.untimed++;
    }
}

static void on_work(const nbp_cl_hook *hook, void *result, void **arguments) {
    uint64_t id = enter();
    if (!id) {
        if (nbp_cl_forward(hook, result, arguments) && nbp_cl_is_polling && recording->id) {
            recording->pending.untimed++;
        }
        return;
    }
    launch work;
    nbp_cl_commands finished = {0};
    plan(hook, ARGUMENT(void *, 0), &work, &finished);
    leave();
    nbp_cl_commands_release(&finished);

    bool waits = blocks(hook, arguments);
    int64_t start_ns = waits ? nbp_monotonic_ns() : 0;
    bool launched = work.route == DIRECT     ? launch_directly(hook, result, arguments, &work)
                    : work.route == SHADOWED ? launch_on_shadow(hook, result, arguments, &work)
                                             : nbp_cl_forward(hook, result, arguments);
    int64_t wait_ns = waits ? nbp_monotonic_ns() - start_ns : 0;

    if (launched && reenter(id)) {
        record(hook, arguments, &work);
        if (waits) {
            nbp_ledger_add_wait(recording->ledger, work.command.span.launch.site, wait_ns);
        }
        leave();
    }
    nbp_cl_command_release(&work.command);
    nbp_cl_shadow_release(hook->cl, work.shadow);
}

static void on_wait(const nbp_cl_hook *hook, void *result, void **arguments) {
    uint64_t id = enter();
    nbp_site site = 0;
    if (id) {
        site = nbp_ledger_launch(recording->ledger).site;
        leave();
    }
    int64_t start_ns = nbp_monotonic_ns();
    nbp_cl_forward(hook, result, arguments);
    int64_t wait_ns = nbp_monotonic_ns() - start_ns;
    if (reenter(id)) {
        nbp_ledger_add_wait(recording->ledger, site, wait_ns);
        leave();
    }
}

static void on_fence(const nbp_cl_hook *hook, void *result, void **arguments) {
    if (nbp_cl_forward(hook, result, arguments) && enter()) {
        look_for_user_events(hook, arguments);
        note_event(hook, arguments, false);
        leave();
    }
}

static void on_event_info(const nbp_cl_hook *hook, void *result, void **arguments) {
    uint32_t *type = ARGUMENT(uint32_t *, 3);
    if (nbp_cl_forward(hook, result, arguments) && type &&
        ARGUMENT(uint32_t, 1) == NBP_CL_EVENT_COMMAND_TYPE &&
        (*type == NBP_CL_COMMAND_MIGRATE_MEM_OBJECTS || *type == NBP_CL_COMMAND_BARRIER) &&
        enter()) {
        uint64_t meant = nbp_map_get(&recording->stand_in_types, (uintptr_t)ARGUMENT(void *, 0));
        if (meant && meant != NO_STAND_IN) {
            *type = (uint32_t)meant;
        }
        leave();
    }
}

/* PoCL crashes if a command is cancelled just as something else that it awaits ends. Our first
 * fence must not be that something. It is slow to end only while other work fills the device. */
static void let_fences_end(void) {
    int64_t start_ns = nbp_monotonic_ns();
    while (nbp_monotonic_ns() - start_ns < FENCE_PATIENCE_NS && enter()) {
        bool is_busy = nbp_cl_pending_has_busy_fence(&recording->pending);
        leave();
        if (!is_busy) {
            break;
        }
        nanosleep(&(struct timespec){.tv_nsec = FENCE_PAUSE_NS}, NULL);
    }
}

static void on_user_event_status(const nbp_cl_hook *hook, void *result, void **arguments) {
    if (ARGUMENT(int32_t, 1) < NBP_CL_COMPLETE) {
        let_fences_end();
    }
    nbp_cl_forward(hook, result, arguments);
}

/* Also during the final wait, which flushes the queues that it knows. */
static void on_release_queue(const nbp_cl_hook *hook, void *result, void **arguments) {
    bool has_lock = nbp_cl_is_polling;
    if (!has_lock) {
        pthread_mutex_lock(&recording->lock);
    }
    nbp_cl_shadow shadow = nbp_cl_queues_forget(&recording->queues, ARGUMENT(void *, 0));
    if (!has_lock) {
        leave();
    }
    nbp_cl_shadow_release(hook->cl, shadow);
    nbp_cl_forward(hook, result, arguments);
}

static void on_buffer_destroyed(void *buffer, void *context) {
    (void)context;
    nbp_untrack_on_device((uintptr_t)buffer);
}

/* A buffer outlives its last release while commands use it, so the driver says when it goes. */
static void on_new_buffer(const nbp_cl_hook *hook, void *result, void **arguments) {
    nbp_cl_on_destroy *on_destroy = hook->cl->clSetMemObjectDestructorCallback;
    if (nbp_cl_forward(hook, result, arguments) && nbp_tracker_is_open() && on_destroy &&
        on_destroy(*(void **)result, on_buffer_destroyed, NULL) == NBP_CL_SUCCESS) {
        nbp_track_on_device((uintptr_t) * (void **)result, ARGUMENT(size_t, 2));
    }
}

#define WORK(function, slot, signature, type_name, type, kind, name)                               \
    {slot, signature, on_work, type, NBP_WORK_##kind, name},
#define OTHER(function, at, letters, handle)                                                       \
    {.slot = (at), .signature = (letters), .handler = (handle)},

const nbp_cl_call nbp_cl_calls[] = {NBP_CL_WORK(WORK) NBP_CL_OTHER_CALLS(OTHER){0}};
