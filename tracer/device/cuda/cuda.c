/* The CUDA back end: when CUPTI collects, and for whom. */
#include "tracer/device/cuda/cuda.h"

#include "tracer/device/back_end.h"
#include "tracer/device/cuda/collection.h"
#include "tracer/device/cuda/driver.h"
#include "tracer/device/cuda/loader.h"
#include "tracer/device/cuda/other_profilers.h"
#include "tracer/device/cuda/recording.h"

typedef struct {
    pthread_mutex_t
        lock; /* over starting and ending collection: another profiler ends it on its thread */
    const nbp_device_settings *settings;
    nbp_ledger *ledger;
    const nbp_cuda_driver *driver; /* NULL until the process loads it */
    const nbp_cupti *cupti;
    bool is_taken, is_collecting, made_way;
    nbp_error failure, shutdown; /* why collection did not begin, and why it ended early */
} back_end_state;

bool (*nbp_cuda_is_torch_profiler_on)(void);

static back_end_state state = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool probe(const nbp_device_settings *settings, nbp_text *found, nbp_error *error) {
    /* A path that the user gave is the first thing to be right. */
    if (settings->cupti_path && !nbp_cupti_load(settings->cupti_path, NULL, error)) {
        return false;
    }
    const nbp_cuda_driver *driver = nbp_cuda_load_driver(error);
    if (!driver || !nbp_cuda_describe_devices(driver, found, error) ||
        !nbp_cupti_load(settings->cupti_path, driver, error)) {
        return false;
    }
    nbp_text_format(found, ", with %s", nbp_cupti_path());
    return true;
}

static void start(const nbp_device_settings *settings, nbp_ledger *ledger) {
    state.settings = settings;
    state.ledger = ledger;
    state.driver = NULL;
    state.cupti = NULL;
    /* Asking can be slow, and a profiler that has CUPTI has loaded the driver. */
    state.is_taken = nbp_cuda_loaded_driver() && nbp_cuda_is_torch_profiler_on &&
                     nbp_cuda_is_torch_profiler_on();
    state.made_way = false;
    state.failure = state.shutdown = (nbp_error){0};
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
    if (state.is_taken) {
        nbp_error_set(&state.failure, NBP_ERROR_SYSTEM,
                      "torch.profiler is recording, and CUPTI serves one profiler at a time");
    } else if ((state.cupti = nbp_cupti_load(settings->cupti_path, state.driver, &state.failure))) {
        pthread_mutex_lock(&state.lock);
        state.is_collecting = nbp_cuda_collection_start(
            state.cupti, state.ledger, (size_t)settings->max_device_records, &state.failure);
        if (state.is_collecting) {
            nbp_other_profilers_hold();
        }
        pthread_mutex_unlock(&state.lock);
    }
}

static void attach(void) {
    if (!state.driver && (state.driver = nbp_cuda_loaded_driver())) {
        begin_collection();
    }
    if (state.cupti) {
        nbp_other_profilers_watch(state.cupti, make_way);
    }
}

/* Returns whether any of them had work. */
static bool name_devices(int count) {
    bool has_work = false;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        nbp_ledger_device *device = nbp_ledger_find_device(state.ledger, (uint64_t)ordinal);
        if (device) {
            nbp_text name = {0};
            nbp_cuda_device_name(state.driver, ordinal, &name);
            nbp_ledger_rename_device(state.ledger, device, nbp_text_string(&name));
            nbp_text_free(&name);
            has_work = true;
        }
    }
    return has_work;
}

static int64_t flush(void) {
    int64_t waited_ns = end_collection(AFTER_WAITING);
    if (!state.driver && (state.driver = nbp_cuda_loaded_driver())) {
        nbp_error_set(&state.failure, NBP_ERROR_SYSTEM,
                      "the driver was loaded during the profile, so run the cell again");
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
}

static void abandon(void) {
    state = (back_end_state){.lock = PTHREAD_MUTEX_INITIALIZER};
    nbp_cuda_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    nbp_cuda_current = (nbp_cuda_recording){0};
}

const nbp_back_end nbp_cuda_back_end = {"cuda", "stream", probe,   start, attach,
                                        flush,  stop,     abandon, NULL,  &nbp_cuda_lock};
