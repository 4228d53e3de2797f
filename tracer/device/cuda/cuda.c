/* The CUDA back end: when CUPTI collects, and for whom. */
#include "tracer/device/cuda/cuda.h"

#include "tracer/device/back_end.h"
#include "tracer/device/cuda/collection.h"
#include "tracer/device/cuda/driver.h"
#include "tracer/device/cuda/first_use.h"
#include "tracer/device/cuda/loader.h"
#include "tracer/device/cuda/other_profilers.h"
#include "tracer/device/cuda/recording.h"
#include "tracer/device/cuda/subscription.h"
#include "tracer/hooks/load_watch.h"

#include <dlfcn.h>
#include <string.h>

typedef struct {
    pthread_mutex_t
        lock; /* over starting and ending collection: another profiler ends it on its thread */
    const nbp_device_settings *settings;
    nbp_ledger *ledger;
    const nbp_cuda_driver *driver; /* NULL until the process loads it */
    const nbp_cupti *cupti;
    nbp_cuda_python python;
    bool is_taken, has_tried, is_collecting, made_way;
    nbp_error failure, shutdown; /* why collection did not begin, and why it ended early */
} back_end_state;

bool (*nbp_cuda_is_torch_profiler_on)(void);

void (*nbp_cuda_describe_python)(nbp_cuda_python *python);

static back_end_state state = {.lock = PTHREAD_MUTEX_INITIALIZER};

static nbp_cuda_python ask_python(void) {
    nbp_cuda_python python = {0};
    if (nbp_cuda_describe_python) {
        nbp_cuda_describe_python(&python);
    }
    return python;
}

static void free_python(nbp_cuda_python *python) {
    nbp_text_free(&python->program);
    nbp_text_free(&python->folders);
}

/* Asking can be slow, and a profiler that has CUPTI has loaded the driver. */
static bool is_taken_by_torch(void) {
    return nbp_cuda_loaded_driver() && nbp_cuda_is_torch_profiler_on &&
           nbp_cuda_is_torch_profiler_on();
}

static const char taken_by_torch[] =
    "torch.profiler is recording, and CUPTI serves one profiler at a time";

static bool can_subscribe(const nbp_cupti *cupti, const nbp_cuda_python *python, nbp_error *error) {
    if (is_taken_by_torch()) {
        return nbp_fail(error, NBP_ERROR_SYSTEM, taken_by_torch);
    }
    nbp_cupti_clients clients = nbp_cupti_find_clients(python);
    pthread_mutex_lock(&state.lock);
    bool can_start = state.is_collecting || nbp_cuda_collection_can_start(cupti, clients, error);
    pthread_mutex_unlock(&state.lock);
    return can_start;
}

static bool probe(const nbp_device_settings *settings, nbp_text *found, nbp_error *error) {
    /* A path that the user gave is the first thing to be right. */
    if (settings->cupti_path && !nbp_cupti_check_path(settings->cupti_path, error)) {
        return false;
    }
    const nbp_cuda_driver *driver = nbp_cuda_load_driver(error);
    if (!driver || !nbp_cuda_describe_devices(driver, found, error)) {
        return false;
    }
    nbp_cuda_python python = ask_python();
    nbp_error refusal = {0};
    nbp_text versions = {0};
    const nbp_cupti *cupti = nbp_cupti_load(settings->cupti_path, driver, &python, &refusal);
    bool can_start = cupti && can_subscribe(cupti, &python, &refusal);
    int served = nbp_cuda_driver_version(driver);
    nbp_text_format(&versions, "driver for CUDA %d.%d", served / 1000, served % 1000 / 10);
    if (cupti) {
        nbp_text_add(&versions, ", ");
        nbp_cupti_name_release(cupti->version, &versions);
    }
    if (can_start) {
        nbp_text_format(found, ", with %s (%s)", nbp_cupti_path(), nbp_text_string(&versions));
        nbp_cupti_describe_faults(cupti->version, found);
    } else {
        nbp_error_set(error, refusal.kind, "%s (%s)", refusal.message, nbp_text_string(&versions));
    }
    nbp_text_free(&versions);
    free_python(&python);
    return can_start;
}

/* CUPTI and the driver look functions up while they hold their own locks, so they get no hooks. */
static void *filter_lookup(const char *name, void *function, const void *caller) {
    void *hook = nbp_cuda_first_use_hook(name, function);
    hook = hook ? hook : nbp_other_profilers_hook(function);
    Dl_info info;
    const char *file = hook && dladdr(caller, &info) ? basename(info.dli_fname) : "";
    return strstr(file, "libcupti") || strstr(file, "libcuda.so") ? NULL : hook;
}

static void start(const nbp_device_settings *settings, nbp_ledger *ledger) {
    state.settings = settings;
    state.ledger = ledger;
    state.driver = NULL;
    state.cupti = NULL;
    state.python = ask_python();
    state.is_taken = is_taken_by_torch();
    state.has_tried = state.made_way = false;
    state.failure = state.shutdown = (nbp_error){0};
    nbp_load_watch_filter("cu", filter_lookup);
}

typedef enum {
    AT_ONCE,
    AFTER_WAITING,
    FOR_ANOTHER_PROFILER
} ending;

static int64_t end_collection(ending how) {
    int64_t waited_ns = 0;
    pthread_mutex_lock(&state.lock);
    if (state.is_collecting) {
        waited_ns = how == AFTER_WAITING ? nbp_cuda_collection_await(state.driver) : 0;
        nbp_cuda_collection_stop(&state.shutdown);
        nbp_other_profilers_admit();
        state.is_collecting = false;
        state.made_way = how == FOR_ANOTHER_PROFILER;
    }
    pthread_mutex_unlock(&state.lock);
    return waited_ns;
}

static void make_way(void) {
    end_collection(FOR_ANOTHER_PROFILER);
}

static void begin_collection(void) {
    const nbp_device_settings *settings = state.settings;
    state.has_tried = true;
    if (state.is_taken) {
        nbp_error_set(&state.failure, NBP_ERROR_SYSTEM, taken_by_torch);
        return;
    }
    state.cupti = nbp_cupti_load(settings->cupti_path, state.driver, &state.python, &state.failure);
    if (state.cupti) {
        nbp_cupti_clients clients = nbp_cupti_find_clients(&state.python);
        pthread_mutex_lock(&state.lock);
        state.is_collecting =
            nbp_cuda_collection_start(state.cupti, clients, state.ledger, settings, &state.failure);
        if (state.is_collecting && !nbp_cupti_is_v2()) {
            nbp_other_profilers_hold();
        }
        pthread_mutex_unlock(&state.lock);
    }
}

static void attach(void) {
    /* The driver is asked only when it is first seen: later, this may run inside its cuInit. */
    bool is_new = !state.driver && (state.driver = nbp_cuda_loaded_driver());
    if (state.driver && !state.has_tried) {
        if (nbp_cuda_first_use_has_come(is_new ? state.driver : NULL)) {
            begin_collection();
        } else {
            nbp_cuda_first_use_watch();
        }
    }
    if (state.cupti) {
        nbp_other_profilers_watch(state.cupti, nbp_cupti_find_clients(&state.python), make_way);
    }
}

/* The first use of either interface rules out the other, for as long as the process lives. */
static void note_who_is_shut_out(void) {
    nbp_cupti_clients clients = nbp_cupti_find_clients(&state.python);
    bool is_v2 = nbp_cupti_is_v2();
    const char *who = is_v2 ? clients.v1_user : clients.v2_user;
    if (who) {
        nbp_ledger_note(
            state.ledger,
            "%s may be unable to trace the GPU until Python restarts: it uses CUPTI's %s "
            "interface, this process uses %s, and the two cannot be mixed.",
            who, is_v2 ? "V1" : "V2", is_v2 ? "V2" : "V1");
    }
}

/* Returns whether any of them had work, which also shows that something was measured. */
static bool name_devices(int count) {
    bool has_work = false;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        nbp_text name = {0};
        nbp_cuda_device_name(state.driver, ordinal, &name);
        pthread_mutex_lock(&nbp_cuda_lock);
        nbp_ledger_device *device = nbp_ledger_find_device(state.ledger, (uint64_t)ordinal);
        if (device) {
            nbp_ledger_rename_device(state.ledger, device, nbp_text_string(&name));
            nbp_ledger_mark_measured(state.ledger);
            has_work = true;
        }
        pthread_mutex_unlock(&nbp_cuda_lock);
        nbp_text_free(&name);
    }
    return has_work;
}

static void catch_up(void) {
    pthread_mutex_lock(&state.lock);
    if (state.is_collecting) {
        nbp_cuda_collection_catch_up();
    }
    if (state.is_collecting || state.made_way) {
        name_devices(nbp_cuda_device_count(state.driver));
    }
    pthread_mutex_unlock(&state.lock);
}

static int64_t flush(void) {
    int64_t waited_ns = end_collection(AFTER_WAITING);
    if (!state.has_tried) {
        state.driver = nbp_cuda_loaded_driver();
        nbp_error_set(
            &state.failure, NBP_ERROR_SYSTEM,
            "CUDA was initialised in a way that nbprof did not see, so run the cell again");
    }
    /* A process that never initialised CUDA has nothing to be told. */
    int device_count = state.driver ? nbp_cuda_device_count(state.driver) : 0;
    if (!name_devices(device_count) && state.shutdown.kind) {
        state.failure = state.shutdown;
    } else if (state.shutdown.kind) {
        nbp_ledger_note(state.ledger, "Only some CUDA work was measured: %s.",
                        state.shutdown.message);
    }
    if (device_count && state.failure.kind) {
        nbp_ledger_note(state.ledger, "CUDA work was not measured: %s.", state.failure.message);
    } else if (device_count) {
        nbp_ledger_mark_measured(state.ledger);
        if (state.cupti->has_v2) {
            note_who_is_shut_out();
        }
    }
    if (device_count && state.made_way) {
        nbp_ledger_note(state.ledger, "CUDA work was measured only until another profiler, such as "
                                      "torch.profiler, started: CUPTI serves one at a time.");
    }
    return waited_ns;
}

static void stop(void) {
    end_collection(AT_ONCE);
    nbp_other_profilers_unwatch();
    nbp_cuda_first_use_unwatch();
    free_python(&state.python);
}

static void abandon(void) {
    state = (back_end_state){.lock = PTHREAD_MUTEX_INITIALIZER};
    nbp_cuda_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    nbp_cuda_current = (nbp_cuda_recording){0};
    nbp_cuda_first_use_abandon();
}

const nbp_back_end nbp_cuda_back_end = {"cuda", "stream", probe,   start,    attach,
                                        flush,  stop,     abandon, catch_up, &nbp_cuda_lock};
