/* The worker processes as a collector. Its adapter is a Watch, which the stack sampler drives. */
#include "tracer/recording/python/collector.h"

#include "tracer/cpython/fingerprint.h"
#include "tracer/recording/clock.h"
#include "tracer/workers/binding.h"
#include "tracer/workers/python/fork_point.h"
#include "tracer/workers/worker_calls.h"
#include "tracer/workers/worker_moments.h"

typedef struct {
    nbp_recording *recording;
    nbp_watch *watch; /* the recording's settings keep it alive */
} collector;

static nbp_collector_need need(const nbp_recording_settings *settings) {
    return nbp_adapter(settings, "workers") ? NBP_SHARED : NBP_UNWANTED;
}

static void *open_workers(nbp_recording *recording) {
    nbp_watch *watch = nbp_watch_from_python(nbp_adapter(&recording->settings, "workers"));
    collector *self = watch ? malloc(sizeof *self) : NULL;
    if (!self) {
        return watch ? PyErr_NoMemory() : NULL;
    }
    *self = (collector){recording, watch};
    if (!recording->settings.starts_late) {
        nbp_watch_prepare(watch, false);
    }
    recording->sampling.look_at_workers = watch->is_wanted ? nbp_watch_look : NULL;
    recording->sampling.workers = watch;
    return self;
}

static void start(void *state) {
    collector *self = state;
    if (self->recording->settings.starts_late) {
        nbp_watch_prepare_late(self->watch, self->recording->start_ns);
    }
    nbp_watch_start(self->watch, self->recording->start_ns);
}

static void stop(void *state, int64_t now_ticks) {
    collector *self = state;
    double run_ticks = (double)(now_ticks - self->recording->start_ticks);
    nbp_watch_stop(self->watch, (int64_t)(run_ticks * nbp_ns_per_tick()));
}

/* Whether workers ran, but the system let no stack be read. A `worker_ns` of 0 would then be false.
 */
static bool is_all_forbidden(nbp_watch *watch) {
    pthread_mutex_lock(&watch->lock);
    bool is_any = false;
    for (size_t at = 0; !watch->log.times.count && at < watch->log.processes.count; at++) {
        is_any |=
            watch->log.processes.items[at].is_forbidden && watch->log.processes.items[at].cpu_ns;
    }
    pthread_mutex_unlock(&watch->lock);
    return is_any;
}

static bool gather(void *state, nbp_publication *publication) {
    const collector *self = state;
    if (self->watch->tools.reads_stacks && !self->recording->cannot_peek &&
        !is_all_forbidden(self->watch)) {
        nbp_site_figures_declare(&publication->figures, NBP_FIGURE_WORKER);
    }
    return true;
}

/* Finds the traced code that the workers ran a copy of. Where several fit, the latest does. */
static bool find_plans(const nbp_plan **plans, const nbp_worker_log *log,
                       const nbp_traced_code *traced) {
    nbp_map by_shape = {0};
    bool ok = true;
    for (size_t at = 0; ok && log->times.count && at < traced->codes.count; at++) {
        PyObject *code = traced->codes.items[at], *owner;
        const char *file = nbp_utf8(((PyCodeObject *)code)->co_filename, &owner);
        uint64_t shape = nbp_shape_of(code);
        uint64_t exact = nbp_exact_shape(shape, nbp_fingerprint_of((PyCodeObject *)code));
        ok = nbp_map_put(&by_shape, shape, (uintptr_t)code) &&
             nbp_map_put(&by_shape, exact, (uintptr_t)code) &&
             nbp_map_put(&by_shape, nbp_map_mix(shape, nbp_code_shape(file, 0, NULL, 0)),
                         (uintptr_t)code);
        Py_XDECREF(owner);
    }
    for (size_t at = 0; ok && at < log->codes.count; at++) {
        const nbp_worker_code *code = &log->codes.items[at];
        uint64_t key = code->is_pickled
                           ? code->shape
                           : nbp_map_mix(code->shape, nbp_code_shape(code->file, 0, NULL, 0));
        const void *twin =
            code->is_own ? (const void *)(uintptr_t)nbp_map_get(&by_shape, key) : NULL;
        plans[at] = twin ? nbp_sources_plan(&traced->sources, twin) : NULL;
    }
    nbp_map_free(&by_shape);
    return ok;
}

/* Turns 0 hits into "not measured". Returns whether the row had 0. */
static bool drop_zero(nbp_line_row *row) {
    bool is_zero = !row->hits;
    row->hits = is_zero ? NBP_NONE : row->hits;
    return is_zero;
}

/* A function that this process never entered may have run in a child, so its 0 would be false. */
static bool drop_false_zeros(nbp_profile *profile, const nbp_traced_code *traced) {
    bool has_dropped = false;
    for (size_t at = 0; profile->lines.count && at < traced->codes.count; at++) {
        PyObject *code = traced->codes.items[at];
        const nbp_plan *plan = nbp_sources_plan(&traced->sources, code);
        bool is_unseen = plan && !plan->is_top_level && !nbp_traced_code_has_run(traced, code);
        for (uint32_t unit = 0; is_unseen && unit < plan->unit_count; unit++) {
            uint32_t row = plan->units[unit].row;
            has_dropped |= row < profile->lines.count && drop_zero(&profile->lines.items[row]);
        }
    }
    for (size_t at = 0; at < profile->lines.count; at++) {
        nbp_line_row *row = &profile->lines.items[at];
        has_dropped |= row->figures.worker_ns > 0 && drop_zero(row);
    }
    return has_dropped;
}

static bool has_own_work(const nbp_profile *profile) {
    bool found = false;
    for (size_t at = 0; at < profile->lines.count; at++) {
        found |=
            profile->lines.items[at].figures.worker_ns > 0 && profile->lines.items[at].hits >= 0;
    }
    for (size_t at = 0; at < profile->functions.count; at++) {
        const nbp_function_row *row = &profile->functions.items[at];
        found |= row->is_own > 0 && row->figures.worker_ns > 0;
    }
    return found;
}

static void add_notes(const collector *self, const nbp_publication *publication) {
    enum {
        LEAST_WORK_NS = 20000000 /* an idle pool's housekeeping takes less */
    };
    nbp_profile *profile = publication->profile;
    const nbp_watch *watch = self->watch;
    int64_t cpu_ns = watch->log.unseen_cpu_ns, forbidden_ns = 0, seen_ns = 0;
    bool has_new = false, may_have_called = false;
    for (size_t at = 0; at < watch->log.processes.count; at++) {
        const nbp_worker_process *each = &watch->log.processes.items[at];
        seen_ns += each->cpu_ns;
        forbidden_ns += each->is_forbidden ? each->cpu_ns + each->busy_ns : 0;
        has_new |= each->is_new;
        may_have_called |= each->cpu_ns && (each->runs_this_python || each->is_forbidden);
    }
    may_have_called |= cpu_ns && (!has_new || !watch->is_wanted);
    bool has_dropped = may_have_called && drop_false_zeros(profile, &self->recording->traced);
    int64_t least_ns = nbp_larger(profile->wall_ns / 20, LEAST_WORK_NS);
    if (!watch->is_wanted && (cpu_ns || has_new || has_dropped || seen_ns > least_ns)) {
        nbp_profile_note(profile,
                         "Child processes ran, and --no-workers left them out: their calls "
                         "are not counted, and their work shows only as a wait.");
    }
    if (!watch->is_wanted) {
        return;
    }
    if (has_dropped || (publication->outcome.has_counts && has_own_work(profile))) {
        nbp_profile_note(profile, "Calls in child processes are not counted.");
    }
    if (forbidden_ns > least_ns) {
        nbp_profile_note(profile, "Some child processes have no lines, because the system forbids "
                                  "reading their memory (process_vm_readv). A seccomp filter, "
                                  "kernel.yama.ptrace_scope or a change of user does that.");
    }
    if (!watch->knows_layout && may_have_called) {
        nbp_profile_note(profile, "Child processes have no lines, because nbprof was built for "
                                  "another release of Python. Install it again.");
    }
    if (cpu_ns > nbp_larger(least_ns, seen_ns / 10)) {
        nbp_profile_note(profile,
                         "Child processes used %.0f ms of CPU time that is on no row, because they "
                         "ended between two samples.",
                         (double)cpu_ns / 1e6);
    }
    if (watch->tools.reader.has_seen_jit) {
        nbp_profile_note(profile, NBP_JIT_NOTE);
    }
    if (watch->log.is_full) {
        nbp_profile_note(profile, "The workers had too many processes or stacks to keep them all, "
                                  "so some of their time is on a line's callers, or on none.");
    }
}

static bool add_rows(const collector *self, nbp_publication *publication) {
    nbp_profile *profile = publication->profile;
    const nbp_worker_log *log = &self->watch->log;
    const nbp_traced_code *traced = &self->recording->traced;
    const nbp_plan **plans = (const nbp_plan **)calloc(log->codes.count + 1, sizeof *plans);
    nbp_worker_results results = {log, &traced->sources, plans,
                                  self->recording->sampling.reader.codes.cell};
    bool ok =
        plans && find_plans(plans, log, traced) && nbp_worker_rows_add_processes(profile, log) &&
        nbp_worker_rows_add_lines(profile, &results) &&
        nbp_worker_moments_fill(profile, &results, publication->moments,
                                publication->outcome.ns_per_tick) &&
        (!(profile->views & NBP_VIEW_FUNCTIONS) || nbp_worker_calls_add_paths(profile, &results)) &&
        nbp_worker_calls_add_events(profile, &results);
    free((void *)plans);
    return ok;
}

static bool publish(void *state, nbp_publication *publication) {
    const collector *self = state;
    nbp_watch *watch = self->watch;
    pthread_mutex_lock(&watch->lock);
    bool has_rows = watch->is_wanted && (watch->log.processes.count || watch->has_cluster);
    bool ok = !has_rows || add_rows(self, publication);
    add_notes(self, publication);
    pthread_mutex_unlock(&watch->lock);
    return ok;
}

const nbp_collector nbp_workers_collector = {
    .name = "workers",
    .need = need,
    .open = open_workers,
    .start = start,
    .stop = stop,
    .gather = gather,
    .snapshot = publish,
    .publish = publish,
    .destroy = free,
    .after_fork = nbp_fork_point_note,
};
