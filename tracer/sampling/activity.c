#include "tracer/sampling/activity.h"

#include "tracer/linux/futex.h"

#include <math.h>

#define BUSY_SHARE 0.9

/* In samples' worth of processor time. */
enum {
    RESERVE_FOR_PYTHON = 6,
    MOST_UNEXPLAINED = 16,
};

bool nbp_activity_read_clock(nbp_thread_activity *thread, int64_t now_ns) {
    int64_t cpu_ns = nbp_thread_status_cpu_ns(thread->thread_id);
    thread->used_ns = thread->checked_ns ? cpu_ns - thread->cpu_ns : 0;
    thread->interval_ns = thread->checked_ns ? now_ns - thread->checked_ns : 0;
    thread->cpu_ns = cpu_ns;
    thread->checked_ns = now_ns;
    return cpu_ns >= 0;
}

static double used_share(const nbp_thread_activity *thread) {
    return thread->interval_ns ? fmin((double)thread->used_ns / (double)thread->interval_ns, 1) : 1;
}

static nbp_activity wait_of(nbp_thread_activity *thread, nbp_gil_range gil) {
    nbp_futex_wait futex = nbp_futex_wait_of(thread->thread_id);
    thread->sleeps = futex.is_sleep;
    thread->waits_for_child = futex.is_for_child;
    if (futex.address - gil.start < gil.size_bytes) {
        return NBP_WAITS_FOR_GIL;
    }
    return !futex.is_private   ? NBP_WAITS_OTHERWISE
           : futex.has_timeout ? NBP_WAITS_FOR_LOCK_OR_TIMEOUT
                               : NBP_WAITS_FOR_LOCK;
}

static bool is_runnable(const nbp_thread_activity *thread) {
    nbp_thread_state state = nbp_thread_status_state(thread->thread_id);
    return state == NBP_STATE_RUNNABLE || (state == NBP_STATE_UNKNOWN && used_share(thread) > 0.5);
}

/* Linux wakes threads together whose timers are close, and a wait for the GIL wakes every few
 * milliseconds only to wait again. So the sampler too often finds a thread that is runnable but
 * still inside its wait. Without the GIL, such a thread counts as computing only once it has used
 * more processor time than its Python code can have needed. */
static bool is_only_waking(const nbp_thread_activity *thread, bool holds_gil) {
    return !holds_gil && thread->recent_waits &&
           thread->unexplained_ns < thread->interval_ns * RESERVE_FOR_PYTHON;
}

/* On a busy machine, a native call takes many samples to use that much. But a thread that only
 * wakes is not found again and again with more work done, while the GIL lies free for it to take.
 */
static void note_free_run(nbp_thread_activity *thread, bool is_running, nbp_gil_state state) {
    enum {
        MOST_NS_TO_WAKE = 200000,
        RUNS_OF_NATIVE_CODE = 3,
    };
    thread->free_runs = is_running && state == NBP_GIL_IS_FREE
                            ? thread->free_runs + (thread->used_ns > MOST_NS_TO_WAKE)
                            : 0;
    if (thread->free_runs == RUNS_OF_NATIVE_CODE) {
        thread->recent_waits = 0;
        thread->free_runs = 0;
    }
}

void nbp_activity_classify(nbp_thread_activity *thread, nbp_gil_range gil, nbp_gil_state state) {
    if (nbp_activity_stood_still(thread) && (thread->recent_waits & 1)) {
        return;
    }
    thread->recent_waits <<= 1;
    thread->unexplained_ns += thread->used_ns;
    bool was_busy = thread->interval_ns && used_share(thread) >= BUSY_SHARE;
    bool is_running = was_busy || is_runnable(thread);
    note_free_run(thread, is_running, state);
    if (!is_running) {
        thread->recent_waits |= 1;
        thread->activity = thread->last_wait = wait_of(thread, gil);
    } else if (!was_busy && is_only_waking(thread, state == NBP_GIL_IS_ITS_OWN)) {
        thread->activity = thread->last_wait;
    } else {
        /* Its samples share out the processor time that it really used. The rest waited for a core.
         */
        int64_t given_ns = thread->unexplained_ns < thread->interval_ns ? thread->unexplained_ns
                                                                        : thread->interval_ns;
        thread->activity = NBP_COMPUTES;
        thread->core_share =
            thread->interval_ns ? (double)given_ns / (double)thread->interval_ns : 1;
        thread->unexplained_ns -= given_ns;
    }
    if (thread->unexplained_ns > thread->interval_ns * MOST_UNEXPLAINED) {
        thread->unexplained_ns = thread->interval_ns * MOST_UNEXPLAINED;
    }
}
