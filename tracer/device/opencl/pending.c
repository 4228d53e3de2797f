#include "tracer/device/opencl/pending.h"

#include "tracer/device/opencl/retained_events.h"

enum {
    MIN_LAUNCHES_PER_SWEEP = 32
};

_Thread_local bool nbp_cl_is_polling;

int32_t nbp_cl_event_status(const nbp_cl *cl, void *event) {
    int32_t status = -1;
    nbp_cl_is_polling = true;
    cl->clGetEventInfo(event, NBP_CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    nbp_cl_is_polling = false;
    return status;
}

static bool read_time(const nbp_cl_command *command, uint32_t which, int64_t *time_ns) {
    return command->cl->clGetEventProfilingInfo(command->event, which, sizeof *time_ns, time_ns,
                                                NULL) == NBP_CL_SUCCESS;
}

static bool report(nbp_cl_command *command, nbp_ledger *ledger) {
    nbp_span *span = &command->span;
    if (!read_time(command, NBP_CL_PROFILING_COMMAND_START, &span->start_ns) ||
        !read_time(command, NBP_CL_PROFILING_COMMAND_END, &span->end_ns) ||
        span->end_ns < span->start_ns || (!span->start_ns && span->end_ns)) {
        return false;
    }
    if (span->launch.host_ns && span->device && span->start_ns) {
        int64_t queued_ns = 0;
        read_time(command, NBP_CL_PROFILING_COMMAND_QUEUED, &queued_ns);
        nbp_ledger_align(span->device, span->launch.host_ns,
                         queued_ns ? queued_ns : span->start_ns);
    }
    nbp_ledger_add_span(ledger, span);
    return true;
}

int32_t nbp_cl_pending_sweep(nbp_cl_pending *pending, nbp_ledger *ledger,
                             nbp_cl_commands *finished) {
    nbp_cl_commands *commands = &pending->commands;
    int32_t furthest = NBP_CL_QUEUED;
    size_t kept = 0;
    for (size_t at = 0; at < commands->count; at++) {
        nbp_cl_command *command = &commands->items[at];
        int32_t status = nbp_cl_event_status(command->cl, command->event);
        furthest = status < furthest ? status : furthest;
        command->has_succeeded = status == NBP_CL_COMPLETE;
        nbp_cl_command *done = status <= NBP_CL_COMPLETE ? nbp_array_push(finished) : NULL;
        if (done) {
            *done = *command;
            pending->untimed += status != NBP_CL_COMPLETE || !report(done, ledger);
        } else {
            commands->items[kept++] = *command;
        }
    }
    commands->count = kept;
    pending->launches_until_sweep = kept > MIN_LAUNCHES_PER_SWEEP ? kept : MIN_LAUNCHES_PER_SWEEP;
    return furthest;
}

bool nbp_cl_pending_make_room(nbp_cl_pending *pending, size_t limit, nbp_ledger *ledger,
                              nbp_cl_commands *finished) {
    const nbp_cl_commands *commands = &pending->commands;
    /* When full, sweep early if that frees at least an eighth, going by the order of launch. */
    const nbp_cl_command *sample =
        commands->count && commands->count >= limit ? &commands->items[commands->count / 8] : NULL;
    if (!pending->launches_until_sweep-- ||
        (sample && nbp_cl_event_status(sample->cl, sample->event) <= NBP_CL_COMPLETE)) {
        nbp_cl_pending_sweep(pending, ledger, finished);
    }
    return commands->count < limit;
}

/* The status turns complete too early to go by. PoCL's own reference lasts to the end. */
static bool is_busy(const nbp_cl *cl, void *fence) {
    uint32_t references = 0;
    cl->clGetEventInfo(fence, NBP_CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL);
    int32_t status = nbp_cl_event_status(cl, fence);
    return references > 1 && status >= NBP_CL_COMPLETE && status != NBP_CL_QUEUED;
}

bool nbp_cl_pending_has_busy_fence(const nbp_cl_pending *pending) {
    for (size_t at = 0; at < pending->commands.count; at++) {
        const nbp_cl_command *command = &pending->commands.items[at];
        if (command->is_shadowed_on_pocl && command->ready &&
            is_busy(command->cl, command->ready)) {
            return true;
        }
    }
    return false;
}

void nbp_cl_command_release(const nbp_cl_command *command) {
    void *events[] = {command->event, command->ready, command->done};
    for (size_t at = 0; at < NBP_COUNT(events); at++) {
        if (events[at] && command->is_shadowed_on_pocl && !command->has_succeeded) {
            nbp_cl_retained_events_keep(command->cl, events[at]);
        } else if (events[at]) {
            command->cl->clReleaseEvent(events[at]);
        }
    }
}

void nbp_cl_commands_release(nbp_cl_commands *commands) {
    for (size_t at = 0; at < commands->count; at++) {
        nbp_cl_command_release(&commands->items[at]);
    }
    nbp_array_free(commands);
}
