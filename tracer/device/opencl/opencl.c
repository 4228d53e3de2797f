/* The OpenCL back end: its start, its final wait and its stop. */
#include "tracer/device/back_end.h"
#include "tracer/device/opencl/recording.h"
#include "tracer/device/opencl/retained_events.h"
#include "tracer/device/opencl/vendors.h"
#include "tracer/device/pause.h"

#include <inttypes.h>

/* How long the final wait lasts while the device takes up none of the work. Behind a user event it
 * may never; otherwise it is most likely busy with work from before the profile. */
#define USER_EVENT_PATIENCE_NS INT64_C(250000000)
#define PATIENCE_NS INT64_C(10000000000)

nbp_cl_recording nbp_cl_current = {.lock = PTHREAD_MUTEX_INITIALIZER};
static nbp_cl_recording *const recording = &nbp_cl_current;

static bool probe(const nbp_device_settings *settings, nbp_text *found, nbp_error *error) {
    (void)settings;
    return nbp_cl_describe_vendors(found, error);
}

static void start(const nbp_device_settings *settings, nbp_ledger *ledger) {
    static uint64_t recording_count;
    pthread_mutex_lock(&recording->lock);
    recording->id = ++recording_count;
    recording->ledger = ledger;
    recording->max_pending = (size_t)settings->max_device_records;
    recording->awaits_user_event = false;
    pthread_mutex_unlock(&recording->lock);
    nbp_cl_hooks_reinstall();
}

static void hook_table(void **table, size_t slot_count) {
    nbp_cl_hooking hooking = nbp_cl_hooks_install(table, slot_count, nbp_cl_calls);
    pthread_mutex_lock(&recording->lock);
    if (hooking == NBP_CL_HOOKS_REFUSED) {
        nbp_ledger_note(recording->ledger, "An OpenCL driver's work was not measured: the system "
                                           "did not let us intercept its calls.");
    } else if (hooking == NBP_CL_HOOKED_NOW && !recording->id) {
        nbp_ledger_note(recording->ledger, "An OpenCL driver was loaded during the profile, and "
                                           "its work was not measured. Run the cell again.");
    } else {
        nbp_ledger_mark_measured(recording->ledger);
    }
    pthread_mutex_unlock(&recording->lock);
}

static void attach(void) {
    nbp_cl_find_tables(hook_table);
}

/* Polls, since clWaitForEvents could neither give up nor be interrupted. Returns why it left work
 * pending, or NULL. */
static const char *await_pending(int64_t *waited_ns) {
    int64_t start_ns = nbp_monotonic_ns(), moved_ns = start_ns;
    for (bool is_first = true;; is_first = false) {
        nbp_cl_commands finished = {0};
        int64_t now_ns = nbp_monotonic_ns();
        pthread_mutex_lock(&recording->lock);
        int32_t furthest = nbp_cl_pending_sweep(&recording->pending, recording->ledger, &finished);
        /* Some drivers call running work submitted, and others work that waits for a user event. */
        if (furthest <= (recording->awaits_user_event ? NBP_CL_RUNNING : NBP_CL_SUBMITTED)) {
            moved_ns = now_ns;
        }
        size_t count = recording->pending.commands.count;
        nbp_cl_queues unflushed =
            is_first && count ? nbp_cl_queues_retain(&recording->queues) : (nbp_cl_queues){0};
        pthread_mutex_unlock(&recording->lock);
        nbp_cl_queues_flush(unflushed);
        nbp_cl_commands_release(&finished);
        *waited_ns = is_first ? 0 : now_ns - start_ns;
        if (!count) {
            return NULL;
        }
        if (recording->awaits_user_event &&
            now_ns - moved_ns >
                (furthest == NBP_CL_QUEUED ? USER_EVENT_PATIENCE_NS : PATIENCE_NS)) {
            return "they wait for a user event";
        }
        if (now_ns - moved_ns > PATIENCE_NS) {
            return "the device started none of them in 10 s";
        }
        if (!nbp_device_pause(now_ns - start_ns)) {
            return "the wait for them was interrupted";
        }
    }
}

static void close_recording(void) {
    pthread_mutex_lock(&recording->lock);
    recording->id = 0;
    pthread_mutex_unlock(&recording->lock);
}

static int64_t flush(void) {
    close_recording();
    attach(); /* A table that is new even now was missed, and gets a note. */
    int64_t waited_ns;
    const char *why = await_pending(&waited_ns);
    nbp_ledger *ledger = recording->ledger;
    if (why) {
        nbp_ledger_note(ledger, "%zu OpenCL commands had not finished and were not measured: %s.",
                        recording->pending.commands.count, why);
    }
    if (recording->pending.untimed) {
        nbp_ledger_note(ledger,
                        "%" PRId64 " OpenCL commands were not measured: they failed, or the "
                        "driver could not time them.",
                        recording->pending.untimed);
    }
    if (nbp_cl_tables_may_be_hidden()) {
        nbp_ledger_note(ledger, "This process has several OpenCL loaders. Work on a context that "
                                "an earlier one made may not have been measured.");
    }
    return waited_ns;
}

static void stop(void) {
    close_recording();
    pthread_mutex_lock(&recording->lock);
    nbp_cl_commands commands = recording->pending.commands;
    nbp_cl_queues queues = recording->queues;
    recording->pending = (nbp_cl_pending){0};
    recording->queues = (nbp_cl_queues){0};
    recording->ledger = NULL;
    nbp_map_free(&recording->stand_in_types);
    pthread_mutex_unlock(&recording->lock);
    nbp_cl_hooks_remove();
    nbp_cl_commands_release(&commands);
    nbp_cl_retained_events_sweep();
    nbp_cl_queues_free(&queues);
}

static void abandon(void) {
    nbp_cl_retained_events_abandon();
    *recording = (nbp_cl_recording){.lock = PTHREAD_MUTEX_INITIALIZER};
}

static void catch_up(void) {
    nbp_cl_commands finished = {0};
    pthread_mutex_lock(&recording->lock);
    nbp_cl_pending_sweep(&recording->pending, recording->ledger, &finished);
    pthread_mutex_unlock(&recording->lock);
    nbp_cl_commands_release(&finished);
}

const nbp_back_end nbp_opencl_back_end = {
    "opencl", "queue", probe, start, attach, flush, stop, abandon, catch_up, &nbp_cl_current.lock};
