/* The causes and the inner lines as a collector. The recording's sampler feeds it. */
#include "tracer/recording/python/collector.h"

#include "tracer/causes/cause_rows.h"
#include "tracer/causes/python/tasks.h"
#include "tracer/cpython/exclusion.h"
#include "tracer/recording/clock.h"

enum {
    /* The next look at the tasks waits this many times the CPU time of the last one, up to a limit:
     * a look may have run the garbage collector or a signal's handler. */
    REST_PER_LOOK = 100,
    MOST_REST_NS = 100000000,
    /* Time without a look counts towards later rests, so that one slow look does not put off the
     * next until the tasks that were held up have ended. */
    MOST_SAVED_REST_NS = 3 * MOST_REST_NS,
};

typedef struct collector collector;
struct collector {
    nbp_recording *recording;
    collector *next; /* in `running` */
    nbp_map earlier_tasks;
    bool is_on_main_thread;
    _Atomic int64_t next_look_ns;
    atomic_bool wants_look;

    /* What `gather` copied, for `publish`. */
    nbp_cause_tracer causes;
    nbp_arena copies;
};

/* A pending call cannot be withdrawn, so it finds its collectors here. */
static collector *running;

static nbp_collector_need need(const nbp_recording_settings *Py_UNUSED(settings)) {
    return NBP_SHARED;
}

/* The tasks are read first, because any recording may end meanwhile. */
static int look_at_tasks(void *Py_UNUSED(unused)) {
    NBP_EXCLUSIVE_SCOPE();
    if (!running) {
        return 0;
    }
    int64_t start_ns = nbp_monotonic_ns(), start_cpu_ns = nbp_thread_cpu_ns();
    PyThreadState *state = PyThreadState_Get();
    PyThreadState_EnterTracing(state); /* so that no profiler or debugger sees it */
    nbp_tasks *tasks = nbp_tasks_look();
    PyThreadState_LeaveTracing(state);
    for (collector *each = running; each; each = each->next) {
        if (atomic_exchange(&each->wants_look, false) && tasks) {
            nbp_tasks_decide(tasks, &each->recording->sampling, &each->earlier_tasks);
            int64_t rest_ns = (nbp_thread_cpu_ns() - start_cpu_ns) * REST_PER_LOOK;
            each->next_look_ns = Py_MAX(each->next_look_ns, start_ns - MOST_SAVED_REST_NS) +
                                 Py_MIN(rest_ns, MOST_REST_NS);
        }
    }
    if (tasks) {
        nbp_tasks_destroy(&tasks);
        return 0;
    }
    /* What a signal's handler raised is the program's. A task or loop of an unusual kind is our
     * concern. */
    if (PyErr_ExceptionMatches(PyExc_MemoryError) || PyErr_ExceptionMatches(PyExc_AttributeError) ||
        PyErr_ExceptionMatches(PyExc_RecursionError)) {
        PyErr_Clear();
        return 0;
    }
    return -1;
}

static void on_sample(void *state, nbp_site Py_UNUSED(site), int64_t Py_UNUSED(start_ns),
                      int64_t end_ns) {
    collector *self = state;
    nbp_threads_lock();
    bool has_undecided = self->recording->sampling.causes.undecided.sums.count;
    nbp_threads_unlock();
    if (has_undecided && self->is_on_main_thread && end_ns >= self->next_look_ns &&
        !atomic_exchange(&self->wants_look, true) && Py_AddPendingCall(look_at_tasks, NULL) < 0) {
        self->wants_look = false;
    }
}

static void destroy(void *state) {
    collector *self = state;
    nbp_map_free(&self->earlier_tasks);
    nbp_arena_free(&self->copies);
    free(self);
}

static void *open_causes(nbp_recording *recording) {
    collector *self = calloc(1, sizeof *self);
    if (!self || !nbp_sampling_listen(&recording->sampling, on_sample, self)) {
        free(self);
        return PyErr_NoMemory();
    }
    self->recording = recording;
    self->is_on_main_thread = recording->cell_thread_id == getpid();
    nbp_tasks_list(&self->earlier_tasks);
    self->next = running;
    return running = self;
}

static void stop(void *state, int64_t Py_UNUSED(now_ticks)) {
    collector *self = state;
    self->wants_look = false;
    nbp_threads_lock();
    nbp_cause_tracer_decide(&self->recording->sampling.causes, NULL, 0, 1, false);
    nbp_threads_unlock();
}

static void close_causes(void *state) {
    collector **link = &running;
    while (*link != state) {
        link = &(*link)->next;
    }
    *link = (*link)->next;
}

static bool gather(void *state, nbp_publication *publication) {
    collector *self = state;
    const nbp_recording *recording = self->recording;
    nbp_arena_free(&self->copies);
    nbp_threads_lock();
    bool ok = nbp_cause_tracer_copy(&recording->sampling.causes, &self->causes, &self->copies);
    nbp_threads_unlock();
    return ok && (!recording->has_sampled_stacks ||
                  nbp_cause_figures_add(&publication->figures, &self->causes,
                                        publication->outcome.ns_per_tick,
                                        recording->sampling.survey.can_read_status));
}

static bool publish(void *state, nbp_publication *publication) {
    collector *self = state;
    const nbp_recording *recording = self->recording;
    nbp_chains_snapshot copy;
    nbp_threads_lock();
    bool ok = nbp_chains_copy(&recording->chains, &copy, &self->copies);
    bool is_full = self->causes.frames.is_full || recording->sampling.reader.codes.is_full;
    nbp_threads_unlock();
    publication->moments = self->causes.moments.sums.items;
    if (is_full) {
        nbp_profile_note(publication->profile,
                         "The sampler saw too many different stacks to keep them all, so "
                         "some time is on a line's callers, or on none.");
    }
    return ok && (!recording->has_sampled_stacks ||
                  nbp_cause_rows_fill(publication->profile, &self->causes, &copy.chains,
                                      &publication->outcome));
}

static void after_fork(void) {
    for (collector *each = running; each; each = each->next) {
        each->wants_look = false;
    }
}

const nbp_collector nbp_causes_collector = {
    .name = "causes",
    .need = need,
    .open = open_causes,
    .stop = stop,
    .close = close_causes,
    .gather = gather,
    .snapshot = publish,
    .publish = publish,
    .destroy = destroy,
    .after_fork = after_fork,
};
