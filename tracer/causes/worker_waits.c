#include "tracer/causes/worker_waits.h"

/* What this process's threads do for pools. */
typedef struct {
    bool transfer, run_tasks;
} pool_threads;

static pool_threads pool_threads_of(const nbp_sample *sample) {
    pool_threads found = {0};
    for (size_t at = 0; at < sample->count; at++) {
        const nbp_sighting *each = &sample->threads[at];
        found.transfer |= each->activity == NBP_COMPUTES && each->where.is_transferring;
        found.run_tasks |= each->where.runs_task;
    }
    return found;
}

static bool is_for(nbp_worker_wait *wait, nbp_worker_activity activity) {
    *wait = (nbp_worker_wait){.activity = activity, .count = wait->count, .busy = wait->busy};
    return true;
}

/* Nothing says whom a wait is for, so this goes by where it is. Inside a pool's library it is for
 * the workers, unless they never ran or the pool has threads. Elsewhere it takes a worker that the
 * profile set to work, and a sleep is never for one. */
bool nbp_waits_for_workers(const nbp_sample *sample, const nbp_sighting *cell,
                           const nbp_sighting *subject, nbp_worker_wait *wait) {
    const nbp_worker_sighting *workers = &sample->workers;
    *wait = workers->wait;
    if (!workers->exist && !workers->has_cluster) {
        return false;
    }
    const nbp_whereabouts *where = &subject->where;
    pool_threads threads = pool_threads_of(sample);
    bool computes = subject->activity == NBP_COMPUTES, works = workers->claim == NBP_WORKER_WORKS;
    bool serves_pool =
        subject != cell && !where->frame && !where->runs_task && cell->where.is_in_pool;
    bool is_in_pool = serves_pool || (!computes && (where->is_in_pool || subject->waits_for_child));
    if (workers->has_cluster && is_in_pool && !threads.run_tasks &&
        (!works || workers->is_background || !wait->stack)) {
        *wait = (nbp_worker_wait){.activity = NBP_WORKERS_REMOTE};
        return true;
    }
    if (where->is_starting_worker) {
        return is_for(wait, NBP_WORKERS_START);
    }
    bool has_processes = workers->have_run && !threads.run_tasks;
    /* To hand out tasks and to gather results is part of sending them. */
    bool hands_over = computes && (where->is_transferring || (where->is_in_pool && has_processes));
    if (subject == cell && computes ? hands_over
                                    : is_in_pool && !works && (hands_over || threads.transfer)) {
        return workers->have_run && is_for(wait, NBP_WORKERS_PICKLE);
    }
    if (subject->waits_for_child && !computes) {
        return true;
    }
    if (!is_in_pool) {
        return works && !computes && subject->activity != NBP_WAITS_FOR_GIL &&
               !workers->is_background && !subject->sleeps;
    }
    if (threads.run_tasks && !where->runs_task) {
        return works && !workers->is_background; /* a task of those threads may have started it */
    }
    return works || (!computes && (workers->claim == NBP_WORKER_WAITS || has_processes));
}
