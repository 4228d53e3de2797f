#include "tracer/causes/cause_tracer.h"

#include "base/keyed.h"

void nbp_cause_tracer_init(nbp_cause_tracer *tracer, nbp_arena *arena) {
    nbp_moment_sums no_moments = {.sums.arena = arena, .index.arena = arena};
    *tracer = (nbp_cause_tracer){.sites.arena = arena,
                                 .site_index.arena = arena,
                                 .awaits.arena = arena,
                                 .await_index.arena = arena,
                                 .frames = {.all.arena = arena, .index.arena = arena},
                                 .moments = no_moments,
                                 .undecided = no_moments};
    nbp_shares_use_arena(&tracer->shares, arena);
}

static void add_moment(nbp_moment_sums *moments, nbp_moment_sum more) {
    uint64_t key = nbp_map_mix(nbp_map_pair(more.frame, more.cause),
                               nbp_map_pair(more.workers.stack, more.workers.activity));
    key = nbp_map_mix(key, (uintptr_t)more.workers.task);
    nbp_moment_sum *sum = nbp_keyed_item(&moments->sums, &moments->index, key);
    if (sum) {
        more.busy_ticks += sum->busy_ticks;
        more.ticks += sum->ticks;
        more.samples += sum->samples;
        more.workers.count =
            more.workers.count > sum->workers.count ? more.workers.count : sum->workers.count;
        *sum = more;
    }
}

static int64_t without_probes(const nbp_sighting *thread, int64_t ticks) {
    return (int64_t)((double)ticks * (1 - thread->probe_share));
}

static void credit_thread(nbp_cause_tracer *tracer, const nbp_sighting *thread, double cores,
                          int64_t weight_ticks) {
    nbp_site site = nbp_site_of(thread->where.chain, thread->where.path, 0);
    nbp_site_causes *sum = site ? nbp_keyed_item(&tracer->sites, &tracer->site_index, site) : NULL;
    if (!sum) {
        return;
    }
    int64_t own_ticks = without_probes(thread, weight_ticks);
    double weight = (double)own_ticks;
    sum->site = site;
    sum->sampled += weight;
    sum->process_cpu += thread->is_cell_thread ? cores * weight : 0;
    if (thread->activity == NBP_COMPUTES) {
        sum->cpu += weight * thread->core_share;
        sum->gc += thread->collects_garbage ? weight * thread->core_share : 0;
    } else {
        *(thread->activity == NBP_WAITS_FOR_GIL ? &sum->gil : &sum->blocked) += weight;
    }
    if (thread->where.chain) {
        tracer->share_ticks += own_ticks;
        nbp_shares_add(&tracer->shares, nbp_stratum_of(0, true), thread->where.chain, own_ticks);
    }
}

void nbp_cause_tracer_credit(nbp_cause_tracer *tracer, const nbp_sample *sample,
                             int64_t weight_ticks) {
    for (size_t at = 0; at < sample->count; at++) {
        credit_thread(tracer, &sample->threads[at], sample->cores, weight_ticks);
    }
    nbp_moment moment = nbp_moment_of(sample, tracer->samples++);
    if (!moment.cell || tracer->skips_moments) {
        return;
    }
    const nbp_whereabouts *cell = &moment.cell->where, *subject = &moment.subject->where;
    tracer->cell_frame = cell->is_anchored && cell->frame ? cell->frame : tracer->cell_frame;
    nbp_moment_sum sum = {subject->frame,
                          moment.cause,
                          without_probes(moment.subject, weight_ticks),
                          1,
                          subject->is_anchored,
                          moment.workers,
                          0};
    sum.busy_ticks = sum.ticks * moment.workers.busy;
    /* An idle loop has no line, so which one awaits the workers is known only from the tasks. */
    bool awaits_workers =
        moment.cause == NBP_MOMENT_WORKERS && cell->is_in_selector && !cell->is_anchored;
    if (subject == cell && (awaits_workers || moment.cause == NBP_MOMENT_AWAIT ||
                            (moment.cause > NBP_MOMENT_LOOP_BLOCKED && cell->is_in_coroutine))) {
        add_moment(&tracer->undecided, sum);
        return;
    }
    if (!subject->is_anchored &&
        (subject != cell || subject->frame || moment.cause == NBP_MOMENT_WORKERS)) {
        sum.frame = nbp_frame_tree_graft(&tracer->frames, subject->frame, tracer->cell_frame);
    }
    add_moment(&tracer->moments, sum);
}

/* As for a traced line, each frame of the task is suspended in its await. */
static void add_await(nbp_cause_tracer *tracer, uint32_t frame, int64_t ticks) {
    for (; frame; frame = tracer->frames.all.items[frame - 1].parent) {
        uint32_t row = tracer->frames.all.items[frame - 1].row;
        nbp_row_await *sum = nbp_keyed_item(&tracer->awaits, &tracer->await_index, row);
        if (sum) {
            *sum = (nbp_row_await){row, sum->ticks + ticks};
        }
    }
}

/* Divides the time of an idle loop evenly among the tasks that it waits for. False if there are
 * none. */
static bool share_out(nbp_cause_tracer *tracer, nbp_moment_sum idle,
                      const nbp_suspended_task *tasks, size_t count) {
    int64_t left = 0;
    for (size_t at = 0; at < count; at++) {
        left += tasks[at].is_awaited;
    }
    bool has_any = left;
    for (size_t at = 0; at < count; at++) {
        if (tasks[at].is_awaited) {
            nbp_moment_sum part = {
                tasks[at].frame, idle.cause, idle.ticks / left, idle.samples / left, true, {0}, 0};
            if (!tasks[at].is_anchored) {
                part.frame = nbp_frame_tree_graft(&tracer->frames, part.frame, tracer->cell_frame);
            }
            add_moment(&tracer->moments, part);
            idle.ticks -= part.ticks;
            idle.samples -= part.samples;
            left--;
        }
    }
    return has_any;
}

void nbp_cause_tracer_decide(nbp_cause_tracer *tracer, const nbp_suspended_task *tasks,
                             size_t count, double task_weight, bool others_are_ready) {
    for (size_t at = 0; at < count; at++) {
        tracer->cell_frame = tasks[at].is_anchored ? tasks[at].frame : tracer->cell_frame;
    }
    int64_t all_ticks = 0;
    for (size_t at = 0; at < tracer->undecided.sums.count; at++) {
        nbp_moment_sum sum = tracer->undecided.sums.items[at];
        all_ticks += sum.ticks;
        if (sum.cause == NBP_MOMENT_AWAIT && share_out(tracer, sum, tasks, count)) {
            continue;
        }
        bool holds_loop = sum.cause != NBP_MOMENT_AWAIT && sum.cause != NBP_MOMENT_WORKERS;
        sum.cause = others_are_ready && holds_loop ? NBP_MOMENT_LOOP_BLOCKED : sum.cause;
        sum.frame = sum.is_anchored
                        ? sum.frame
                        : nbp_frame_tree_graft(&tracer->frames, sum.frame, tracer->cell_frame);
        add_moment(&tracer->moments, sum);
    }
    for (size_t at = 0; at < count; at++) {
        add_await(tracer, tasks[at].frame, (int64_t)((double)all_ticks * task_weight));
    }
    tracer->undecided.sums.count = 0;
    nbp_map_clear(&tracer->undecided.index);
}

bool nbp_cause_tracer_copy(const nbp_cause_tracer *tracer, nbp_cause_tracer *copy,
                           nbp_arena *arena) {
    *copy = *tracer;
    return nbp_array_unshare(&copy->sites, arena) && nbp_array_unshare(&copy->shares.seen, arena) &&
           nbp_array_unshare(&copy->awaits, arena) && nbp_array_unshare(&copy->frames.all, arena) &&
           nbp_array_unshare(&copy->moments.sums, arena);
}
