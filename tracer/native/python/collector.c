/* Native frames as a collector. Its adapter is the path of libunwinder.so. */
#include "tracer/recording/python/collector.h"

#include "base/reminder.h"
#include "tracer/memory/picker.h"
#include "tracer/native/native_calls.h"
#include "tracer/native/native_lines.h"
#include "tracer/native/python/python_stacks.h"
#include "tracer/profile/figures.h"
#include "tracer/recording/clock.h"

#include <dlfcn.h>
#include <signal.h>

enum {
    /* Of `sample_interval_us`. A native sample costs more than one of Python's stacks. */
    INTERVALS_PER_PERIOD = 4,
    DRAIN_INTERVAL_NS = 8000000,
    REST_PER_CENSUS = 100,
    MOST_CENSUS_REST_NS = 200000000,
    NOTABLE_UNSEEN_NS = 50000000,
};

typedef struct {
    nbp_recording *recording;
    pid_t process_id;
    nbp_error failure; /* why there are no native frames, or no more */
    const nbp_unwinder_functions *api;
    nbp_cell_thread cell;
    PyInterpreterState *interpreter;
    int64_t start_cpu_ns, end_cpu_ns;

    /* The sampler's, while that runs. */
    nbp_captures *captures;
    nbp_thread_timers timers;
    nbp_unwinder *unwinder; /* owns the strings of the tree */
    int64_t next_census_ns;
    nbp_native_stack stack;
    nbp_peek peek;

    pthread_mutex_t lock; /* for these, which a snapshot reads */
    nbp_native_tree tree;
    int64_t seen_cpu_ns, samples;
    bool has_lost_signal;
} collector;

static nbp_collector_need need(const nbp_recording_settings *settings) {
    return nbp_adapter(settings, "native") ? NBP_EXCLUSIVE : NBP_UNWANTED;
}

/* It stays loaded. Its symbols stay its own, whatever flags Python imports with. */
static bool load_unwinder(collector *self) {
    PyObject *path = nbp_adapter(&self->recording->settings, "native");
    void *library = dlopen(PyBytes_AS_STRING(path), RTLD_NOW | RTLD_LOCAL);
    self->api = library ? dlsym(library, "nbp_unwinder_api") : NULL;
    if (!self->api) {
        return nbp_fail(&self->failure, NBP_ERROR_SYSTEM, "the unwinder did not load (%s)",
                        dlerror());
    }
    self->unwinder = self->api->create((uintptr_t)PyEval_EvalCode, (uintptr_t)load_unwinder);
    return self->unwinder || nbp_fail_memory(&self->failure);
}

/* A census lists the process's threads, and gives each new one a timer. False without a signal. */
static bool take_census(collector *self) {
    int64_t start_cpu_ns = nbp_thread_cpu_ns();
    bool has_signal = nbp_thread_timers_update(&self->timers);
    nbp_python_stacks_match_threads(&self->timers, self->interpreter, &self->peek);
    nbp_thread_timers_start(&self->timers); /* not sooner, or it would be taken for a library's */
    int64_t rest_ns = (nbp_thread_cpu_ns() - start_cpu_ns) * REST_PER_CENSUS;
    self->next_census_ns = nbp_monotonic_ns() + Py_MIN(rest_ns, MOST_CENSUS_REST_NS);
    return has_signal;
}

static void take(void *state, nbp_capture *capture) {
    collector *self = state;
    nbp_native_origin origin;
    bool counts = nbp_python_stacks_read(self->recording, capture, &origin);
    if (counts) {
        self->api->unwind(self->unwinder, &capture->stack, &self->stack);
        /* A thread with neither kind of frame is one of Python's, as it starts or ends. */
        counts = !self->stack.is_in_probe && (self->stack.count || !origin.is_library_thread);
    }
    pthread_mutex_lock(&self->lock);
    self->seen_cpu_ns += capture->cpu_ns;
    self->samples++;
    if (counts) {
        nbp_native_tree_add(&self->tree, origin, &self->stack, capture->cpu_ns);
    }
    pthread_mutex_unlock(&self->lock);
}

/* --memory must not take the unwinder's tables for the cell's. */
static void drain(collector *self) {
    bool was_muted = nbp_mute();
    self->api->begin_batch(self->unwinder);
    nbp_captures_drain(self->captures, take, self);
    nbp_unmute(was_muted);
}

static long sample(void *state, int64_t Py_UNUSED(weight_ticks)) {
    collector *self = state;
    if ((nbp_monotonic_ns() >= self->next_census_ns || !nbp_captures_have_signal(self->captures)) &&
        !take_census(self)) {
        pthread_mutex_lock(&self->lock);
        self->has_lost_signal = true;
        pthread_mutex_unlock(&self->lock);
    }
    drain(self);
    return 0;
}

static bool is_sigurg_the_kernels(void) {
    PyObject *signals = PyDict_GetItemString(PyImport_GetModuleDict(), "_signal");
    PyObject *handler = signals ? PyObject_CallMethod(signals, "getsignal", "i", SIGURG) : NULL;
    bool is_it = handler && PyCFunction_Check(handler) &&
                 strcmp(((PyCFunctionObject *)handler)->m_ml->ml_name, NBP_REMINDER_NAME) == 0;
    Py_XDECREF(handler);
    PyErr_Clear();
    /* Native code may have taken it behind Python's back. */
    PyOS_sighandler_t installed = PyOS_getsig(SIGURG);
    Dl_info place, python;
    return is_it && dladdr((void *)installed, &place) && dladdr((void *)PyOS_getsig, &python) &&
           place.dli_fbase == python.dli_fbase;
}

static bool start_timers(collector *self) {
    nbp_error *failure = &self->failure;
    if (!(self->captures = nbp_captures_new(nbp_python_stacks_copy, &self->cell, failure))) {
        return false;
    }
    if (is_sigurg_the_kernels()) {
        nbp_captures_allow_borrowing(self->captures);
    }
    self->timers = (nbp_thread_timers){.captures = self->captures,
                                       .period_ns = self->recording->settings.sample_interval_ns *
                                                    INTERVALS_PER_PERIOD};
    if (!take_census(self)) {
        return nbp_fail(failure, NBP_ERROR_SYSTEM,
                        "they need SIGURG or SIGWINCH, and the program handles both");
    }
    self->next_census_ns = 0; /* the first costs far more than the rest, so it sets no pace */
    return self->timers.has_had_timer || !self->timers.refusal ||
           nbp_fail(failure, NBP_ERROR_SYSTEM, "this system gave the threads no timers (%s)",
                    strerror(self->timers.refusal));
}

/* A forked child inherits no timers, and their numbers may be those of its own. */
static void close_native(void *state) {
    collector *self = state;
    if (self->process_id == getpid()) {
        nbp_thread_timers_stop(&self->timers);
    }
    nbp_captures_destroy(&self->captures);
}

static void *open_native(nbp_recording *recording) {
    collector *self = calloc(1, sizeof *self);
    if (!self) {
        return PyErr_NoMemory();
    }
    self->recording = recording;
    self->process_id = getpid();
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->interpreter = PyInterpreterState_Get();
    self->cell = (nbp_cell_thread){recording->cell_state,
                                   recording->settings.sample ? NULL : nbp_thread_get()};
    if (!load_unwinder(self) || !start_timers(self)) {
        close_native(self);
    }
    return self;
}

static void discard(void *Py_UNUSED(state), nbp_capture *Py_UNUSED(capture)) {
}

static void start(void *state) {
    collector *self = state;
    if (self->captures) { /* The timers have run while the other collectors were opened. */
        nbp_thread_timers_count_from_now(&self->timers);
        nbp_captures_drain(self->captures, discard, NULL);
    }
    self->start_cpu_ns = nbp_program_cpu_ns();
    nbp_pace pace = {DRAIN_INTERVAL_NS, .ramp = 4, .rest_per_cost = 4};
    if (self->captures && !(self->recording->native_sampler =
                                nbp_sampler_start("nbprof-native", pace, sample, self))) {
        nbp_error_set(&self->failure, NBP_ERROR_SYSTEM,
                      "the system gave no thread for the unwinder");
        close_native(self);
    }
}

static void stop(void *state, int64_t Py_UNUSED(now_ticks)) {
    collector *self = state;
    nbp_sampler_stop(&self->recording->native_sampler);
    nbp_thread_timers_stop(&self->timers);
    self->end_cpu_ns = nbp_program_cpu_ns();
}

static void flush(void *state) {
    collector *self = state;
    if (self->captures) {
        drain(self);
    }
}

static void add_notes(const collector *self, nbp_profile *profile) {
    int64_t cpu_ns =
        (self->end_cpu_ns ? self->end_cpu_ns : nbp_program_cpu_ns()) - self->start_cpu_ns;
    int64_t unseen_ns = cpu_ns - self->seen_cpu_ns;
    if (unseen_ns > NOTABLE_UNSEEN_NS && unseen_ns > cpu_ns / 8) {
        nbp_profile_note(profile, "%.0f%% of the processor time has no native frames: %s.",
                         100 * (double)unseen_ns / (double)cpu_ns,
                         self->has_lost_signal
                             ? "they need SIGURG or SIGWINCH, and the program took both"
                             : "threads that block signals, or that compute for only a few "
                               "milliseconds, get no samples");
    } else if (!self->samples && self->end_cpu_ns) {
        nbp_profile_note(profile,
                         "The code computed too briefly for a sample of its native frames.");
    }
    int64_t workers_ns = 0;
    for (size_t at = 0; at < profile->workers.count; at++) {
        workers_ns = nbp_plus(workers_ns, profile->workers.items[at].cpu_ns);
    }
    if (workers_ns > NOTABLE_UNSEEN_NS) {
        nbp_profile_note(profile, "Native frames are this process's alone, and not its workers'.");
    }
    if (self->tree.is_full) {
        nbp_profile_note(profile,
                         "There were too many different native stacks to keep them all, so "
                         "some time is on a function's callers.");
    }
}

static bool publish(void *state, nbp_publication *publication) {
    collector *self = state;
    nbp_profile *profile = publication->profile;
    if (self->failure.kind) {
        nbp_profile_note(profile, "Native frames were not recorded: %s.", self->failure.message);
        return true;
    }
    pthread_mutex_lock(&self->lock);
    add_notes(self, profile);
    profile->samples = nbp_larger(profile->samples, self->samples);
    bool ok =
        nbp_native_lines_fill(profile, &self->tree) &&
        (!(profile->views & NBP_VIEW_FUNCTIONS) || nbp_native_calls_fill(profile, &self->tree));
    pthread_mutex_unlock(&self->lock);
    return ok;
}

/* A fork may have caught the sampler halfway through these tables, so a child leaves them. */
static void destroy(void *state) {
    collector *self = state;
    if (self->process_id == getpid()) {
        nbp_native_tree_free(&self->tree);
        if (self->api) {
            self->api->destroy(&self->unwinder);
        }
    }
    free(self);
}

const nbp_collector nbp_native_collector = {
    .name = "native",
    .taken_note = "Native frames were not recorded, because another profile was recording them.",
    .need = need,
    .open = open_native,
    .start = start,
    .stop = stop,
    .flush = flush,
    .close = close_native,
    .snapshot = publish,
    .publish = publish,
    .destroy = destroy,
    .after_fork = nbp_captures_after_fork,
};
