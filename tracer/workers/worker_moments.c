#include "tracer/workers/worker_moments.h"

#include "tracer/profile/line_index.h"

#include <stdlib.h>

typedef struct {
    nbp_profile *profile;
    const nbp_worker_results *results;
    nbp_map frames; /* by what is in a row of the profile's frames, to its index plus one */
} grafter;

/* Hangs the own frames of the stack that ends in `number` below `waiter`. Returns the innermost. */
static int64_t graft(grafter *self, int64_t waiter, uint32_t number, uint32_t callee) {
    if (!number) {
        return waiter;
    }
    nbp_profile *profile = self->profile;
    const nbp_worker_frame *frame = nbp_worker_frame_at(self->results->log, number);
    int64_t parent = graft(self, waiter, frame->parent, number);
    nbp_source_row line = nbp_worker_line_of(profile, self->results, number);
    if (!line.file) {
        return parent;
    }
    nbp_worker_function called =
        callee ? nbp_worker_function_of(self->results, callee) : (nbp_worker_function){0};
    nbp_frame_row wanted = {
        .parent = parent,
        .file = line.file,
        .source = line.text,
        .function = nbp_profile_keep(profile, nbp_worker_function_of(self->results, number).name),
        .line = line.line,
        .cell = NBP_NONE,
        .column = nbp_larger(frame->location.column, NBP_NONE),
        .end_column = nbp_larger(frame->location.end_column, NBP_NONE),
        .callee = called.is_own ? NULL : nbp_profile_keep(profile, called.name),
        .callee_file = called.is_own ? NULL : nbp_profile_keep(profile, called.file),
        .in_worker = 1};
    uint64_t key = nbp_map_mix(nbp_line_key(line.file, line.line), (uint64_t)parent);
    key = nbp_map_mix(nbp_map_mix(key, (uintptr_t)wanted.function), (uintptr_t)wanted.callee);
    key = nbp_map_mix(key, nbp_map_pair((uint32_t)wanted.column, (uint32_t)wanted.end_column));
    if (!nbp_map_get(&self->frames, key)) {
        nbp_frame_row *row = nbp_profile_add(profile, frames);
        if (row) {
            *row = wanted;
            profile->incomplete |= !nbp_map_put(&self->frames, key, profile->frames.count);
        }
    }
    return (int64_t)nbp_map_get(&self->frames, key) - 1;
}

/* What the workers of a cluster did over the whole run. */
typedef struct {
    int64_t *stack_ns; /* by blamed frame. After the frames, by code, for stacks without own code */
    int64_t all_ns, busy_ns, count;
} cluster_work;

static cluster_work cluster_work_of(const nbp_worker_log *log) {
    cluster_work work = {
        .stack_ns = calloc(log->frames.count + log->codes.count + 1, sizeof *work.stack_ns)};
    for (size_t at = 0; work.stack_ns && at < log->times.count; at++) {
        const nbp_worker_time *time = &log->times.items[at];
        if (log->processes.items[time->process - 1].host) {
            const nbp_worker_frame *frame = nbp_worker_frame_at(log, time->frame);
            work.stack_ns[frame->blamed ? frame->blamed : log->frames.count + frame->code] +=
                time->ns;
            work.all_ns += time->ns;
        }
    }
    for (size_t at = 0; at < log->processes.count; at++) {
        const nbp_worker_process *process = &log->processes.items[at];
        work.count += process->host && process->cpu_ns;
        work.busy_ns += process->host ? process->busy_ns : 0;
    }
    return work;
}

/* Other machines have other clocks, so each wait is divided as the whole run's work was. */
static void divide_among_cluster(grafter *self, size_t index, const cluster_work *work,
                                 int64_t all_waits_ns) {
    enum {
        FINEST_PART = 500
    };
    nbp_profile *profile = self->profile;
    nbp_moment_row whole = profile->moments.items[index], rest = whole;
    double busy = (double)work->busy_ns / (double)nbp_larger(all_waits_ns, 1);
    busy = busy < (double)work->count ? busy : (double)work->count;
    rest.workers = work->count ? work->count : NBP_NONE;
    const nbp_worker_log *log = self->results->log;
    for (uint32_t stack = 1; stack <= log->frames.count + log->codes.count; stack++) {
        if (work->stack_ns[stack] <= work->all_ns / FINEST_PART) {
            continue;
        }
        double part = (double)work->stack_ns[stack] / (double)work->all_ns;
        nbp_moment_row each = rest, *added = nbp_profile_add(profile, moments);
        if (stack <= log->frames.count) {
            each.frame = graft(self, whole.frame, stack, 0);
        } else {
            each.task =
                nbp_profile_keep(profile, log->codes.items[stack - log->frames.count - 1].name);
        }
        each.ns = (int64_t)((double)whole.ns * part);
        each.samples = (int64_t)((double)whole.samples * part);
        each.worker_ns = (int64_t)((double)each.ns * busy);
        rest.ns -= each.ns;
        rest.samples -= each.samples;
        if (added) {
            *added = each;
        }
    }
    rest.worker_ns = work->count ? (int64_t)((double)rest.ns * busy) : NBP_NONE;
    profile->moments.items[index] = rest;
}

bool nbp_worker_moments_fill(nbp_profile *profile, const nbp_worker_results *results,
                             const nbp_moment_sum *sums, double ns_per_tick) {
    static const char *const activities[NBP_WORKERS_REMOTE + 1] = {
        [NBP_WORKERS_START] = "start",
        [NBP_WORKERS_PICKLE] = "pickle",
        [NBP_WORKERS_STRAGGLE] = "straggler",
    };
    grafter self = {.profile = profile, .results = results};
    cluster_work work = cluster_work_of(results->log);
    size_t count = work.stack_ns ? profile->moments.count : 0;
    int64_t remote_ns = 0;
    for (size_t at = 0; at < count; at++) {
        bool is_remote = sums[at].workers.activity == NBP_WORKERS_REMOTE;
        remote_ns += is_remote ? profile->moments.items[at].ns : 0;
    }
    for (size_t at = 0; at < count; at++) {
        const nbp_worker_wait *wait = &sums[at].workers;
        if (wait->activity == NBP_WORKERS_REMOTE) {
            divide_among_cluster(&self, at, &work, remote_ns);
        } else if (sums[at].cause == NBP_MOMENT_WORKERS) {
            nbp_moment_row *row = &profile->moments.items[at];
            row->frame = graft(&self, row->frame, wait->stack, 0);
            row->activity = nbp_profile_keep(profile, activities[wait->activity]);
            row->task = nbp_profile_keep(profile, wait->task);
            row->workers = wait->count ? wait->count : NBP_NONE;
            row->worker_ns = (int64_t)((double)sums[at].busy_ticks * ns_per_tick);
        }
    }
    bool ok = work.stack_ns && !profile->incomplete;
    free(work.stack_ns);
    nbp_map_free(&self.frames);
    return ok;
}
