#include "tracer/sampling/python/native_pool.h"

#include "tracer/linux/thread_status.h"

static bool is_library_thread(const void *context, long thread_id) {
    const nbp_survey *survey = context;
    for (size_t at = 0; at < survey->threads.count; at++) {
        const nbp_surveyed_thread *thread = &survey->threads.items[at];
        if (thread->activity.thread_id == thread_id && thread->position) {
            return false;
        }
    }
    return true;
}

bool nbp_native_pool_is_awaited(nbp_native_pool *pool, const nbp_survey *survey, int64_t used_ns) {
    enum {
        LEAST_UNEXPLAINED_NS = 300000 /* a search is dear, so an idle process gets none */
    };
    bool cell_waits = false, any_computes = false;
    for (size_t at = 0; at < survey->threads.count; at++) {
        const nbp_surveyed_thread *thread = &survey->threads.items[at];
        const nbp_sighting *seen = &thread->sighting;
        cell_waits |= seen->is_cell_thread && (seen->activity == NBP_WAITS_FOR_LOCK ||
                                               seen->activity == NBP_WAITS_FOR_LOCK_OR_TIMEOUT);
        any_computes |= thread->position && seen->activity == NBP_COMPUTES;
        used_ns -= thread->is_looked_at && thread->position ? thread->activity.used_ns : 0;
    }
    if (!cell_waits || any_computes) {
        return false;
    }
    if (pool->thread_id ? nbp_thread_status_state(pool->thread_id) != NBP_STATE_RUNNABLE
                        : used_ns > LEAST_UNEXPLAINED_NS) {
        pool->thread_id = nbp_thread_status_find_runnable(is_library_thread, survey);
    }
    return pool->thread_id;
}
