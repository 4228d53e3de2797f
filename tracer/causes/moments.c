#include "tracer/causes/moments.h"

#include "tracer/causes/worker_waits.h"

/* Cores in use that no Python thread explains, from which a native pool is taken to be at work. */
#define NATIVE_POOL_CORES 0.25

const char *nbp_moment_cause_name(nbp_moment_cause cause) {
    static const char *const names[] = {"compile", "import", "gc",      "workers", "loop_blocked",
                                        "gil",     "await",  "blocked", "display", "cpu"};
    return names[cause];
}

static bool waits_for_lock(const nbp_sighting *thread) {
    return thread->activity == NBP_WAITS_FOR_LOCK ||
           thread->activity == NBP_WAITS_FOR_LOCK_OR_TIMEOUT;
}

/* joblib waits for its threads by sleeping until they are done. */
static bool waits_for_threads(const nbp_sample *sample, const nbp_sighting *cell) {
    return waits_for_lock(cell) ||
           (cell->activity == NBP_WAITS_OTHERWISE && cell->sleeps && cell->where.is_in_pool &&
            sample->workers.claim == NBP_WORKER_IDLES);
}

static bool is_idle_loop(const nbp_sighting *thread) {
    return thread->where.is_in_selector && thread->activity == NBP_WAITS_OTHERWISE;
}

typedef enum {
    NO_CLAIM,
    WAITS_FOR_LOCK_IN_OWN_CODE,
    WAITS_IN_OWN_CODE,
    COMPUTES_IN_LIBRARY,
    COMPUTES_IN_OWN_CODE,
} claim;

/* How likely it is that the cell's wait is for this thread. A lock does not say who will release
 * it. */
static claim claim_of(const nbp_sample *sample, const nbp_sighting *thread,
                      const nbp_sighting *cell) {
    if (thread == cell || thread->where.is_machinery || !thread->has_run) {
        return NO_CLAIM;
    }
    if (thread->activity == NBP_COMPUTES) {
        return thread->where.frame ? COMPUTES_IN_OWN_CODE : COMPUTES_IN_LIBRARY;
    }
    if (!thread->where.frame || !waits_for_threads(sample, cell)) {
        return NO_CLAIM;
    }
    return !waits_for_lock(thread)                ? WAITS_IN_OWN_CODE
           : cell->activity == NBP_WAITS_FOR_LOCK ? WAITS_FOR_LOCK_IN_OWN_CODE
                                                  : NO_CLAIM;
}

static const nbp_sighting *awaited_thread(const nbp_sample *sample, const nbp_sighting *cell,
                                          size_t turn, claim least) {
    claim best = least;
    size_t ties = 0;
    for (size_t at = 0; at < sample->count; at++) {
        claim each = claim_of(sample, &sample->threads[at], cell);
        ties = each > best ? 1 : ties + (each == best);
        best = each > best ? each : best;
    }
    for (size_t at = 0, left = ties ? turn % ties : 0; ties && at < sample->count; at++) {
        if (claim_of(sample, &sample->threads[at], cell) == best && left-- == 0) {
            return &sample->threads[at];
        }
    }
    return cell;
}

nbp_moment nbp_moment_of(const nbp_sample *sample, size_t turn) {
    const nbp_sighting *cell = NULL, *holder = NULL;
    bool any_queues = false, own_code_queues = false;
    double native_cores = sample->cores;
    for (const nbp_sighting *each = sample->threads; each < sample->threads + sample->count;
         each++) {
        cell = each->is_cell_thread ? each : cell;
        holder = each->holds_gil ? each : holder;
        bool queues = each->activity == NBP_WAITS_FOR_GIL && !each->where.is_machinery;
        any_queues |= queues;
        own_code_queues |= queues && each->where.frame;
        native_cores -= each->activity == NBP_COMPUTES ? each->core_share : 0;
    }
    if (!cell) {
        return (nbp_moment){.cause = NBP_MOMENT_CPU};
    }
    bool is_waiting = waits_for_threads(sample, cell) || is_idle_loop(cell);
    bool has_native_pool =
        cell->awaits_native_pool || (waits_for_lock(cell) && native_cores > NATIVE_POOL_CORES);
    /* A queue for the GIL does not hold up a cell that sleeps, or that computes without the GIL.
     * Nor does a library's thread that wakes, as a progress bar's does, while the cell has it. */
    bool is_held_up = cell == holder
                          ? own_code_queues
                          : any_queues && (is_waiting || cell->activity == NBP_WAITS_FOR_GIL);
    const nbp_sighting *subject =
        is_held_up && holder ? holder
        : is_waiting
            ? awaited_thread(sample, cell, turn,
                             has_native_pool ? COMPUTES_IN_LIBRARY : WAITS_FOR_LOCK_IN_OWN_CODE)
            : cell;
    nbp_worker_wait wait;
    bool is_for_workers = nbp_waits_for_workers(sample, cell, subject, &wait);
    bool computes = subject->activity == NBP_COMPUTES || has_native_pool;
    nbp_moment_cause cause = subject->where.is_compiling    ? NBP_MOMENT_COMPILE
                             : subject->where.is_importing  ? NBP_MOMENT_IMPORT
                             : subject->collects_garbage    ? NBP_MOMENT_GC
                             : is_for_workers               ? NBP_MOMENT_WORKERS
                             : is_held_up                   ? NBP_MOMENT_GIL
                             : is_idle_loop(subject)        ? NBP_MOMENT_AWAIT
                             : !computes                    ? NBP_MOMENT_BLOCKED
                             : subject->where.is_displaying ? NBP_MOMENT_DISPLAY
                                                            : NBP_MOMENT_CPU;
    return (nbp_moment){cause, cell, subject,
                        cause == NBP_MOMENT_WORKERS ? wait : (nbp_worker_wait){0}};
}
