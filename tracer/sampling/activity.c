#include "tracer/sampling/activity.h"

#include "tracer/linux/futex.h"

#include <math.h>

#define BUSY_SHARE 0.9
#define MOST_UNEXPLAINED_SAMPLES 8
#define CORE_SHARE_MEMORY_NS 50000000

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

/* Below the busy share, the processor time alone cannot tell a short sleep from a wait for a core.
 * The scheduler's totals can. They cover about the last 50 ms in which it wanted a core. */
static double core_share(nbp_thread_activity *thread) {
    nbp_schedule now;
    if (!nbp_thread_status_schedule(thread->thread_id, &now)) {
        return used_share(thread);
    }
    thread->since = thread->since.running_ns ? thread->since : now;
    int64_t running_ns = now.running_ns - thread->since.running_ns;
    int64_t wanted_ns = running_ns + now.queued_ns - thread->since.queued_ns;
    if (wanted_ns > CORE_SHARE_MEMORY_NS) {
        thread->since.running_ns += running_ns / 2;
        thread->since.queued_ns += (wanted_ns - running_ns) / 2;
    }
    return wanted_ns > 0 ? (double)running_ns / (double)wanted_ns : 1;
}

static nbp_activity wait_of(const nbp_thread_activity *thread, nbp_gil_range gil) {
    nbp_futex_wait futex = nbp_futex_wait_of(thread->thread_id);
    if (futex.address - gil.start < gil.size_bytes) {
        return NBP_WAITS_FOR_GIL;
    }
    return !futex.is_private   ? NBP_WAITS_OTHERWISE
           : futex.has_timeout ? NBP_WAITS_FOR_LOCK_OR_TIMEOUT
                               : NBP_WAITS_FOR_LOCK;
}

static nbp_activity read_activity(nbp_thread_activity *thread, nbp_gil_range gil) {
    if (thread->interval_ns && used_share(thread) >= BUSY_SHARE) {
        /* Under load it also has whole intervals, and those must not count for more. */
        bool was_starved = thread->core_share > 0 && thread->core_share < BUSY_SHARE;
        thread->core_share = was_starved ? core_share(thread) : 1;
        return NBP_COMPUTES;
    }
    nbp_thread_state state = nbp_thread_status_state(thread->thread_id);
    if (state == NBP_STATE_RUNNABLE || (state == NBP_STATE_UNKNOWN && used_share(thread) > 0.5)) {
        thread->core_share = core_share(thread);
        return NBP_COMPUTES;
    }
    thread->recent_waits |= 1;
    return thread->last_wait = wait_of(thread, gil);
}

/* Linux wakes threads together whose timers are close, so the sampler too often finds a thread that
 * has just been woken, and is runnable but still inside its wait. Such a thread has no GIL, and has
 * not used the processor time that the sample would give it. */
static bool is_only_waking(const nbp_thread_activity *thread, double sample_ns, bool holds_gil) {
    if (holds_gil || !thread->recent_waits || used_share(thread) >= BUSY_SHARE) {
        return false;
    }
    /* A wait for the GIL wakes every few milliseconds, only to wait again. */
    return thread->unexplained_ns < sample_ns / 2 ||
           (thread->last_wait == NBP_WAITS_FOR_GIL && used_share(thread) < 1 - BUSY_SHARE);
}

void nbp_activity_classify(nbp_thread_activity *thread, nbp_gil_range gil, bool holds_gil) {
    if (nbp_activity_stood_still(thread) && (thread->recent_waits & 1)) {
        return;
    }
    thread->recent_waits <<= 1;
    thread->activity = read_activity(thread, gil);
    thread->unexplained_ns += (double)thread->used_ns;
    double sample_ns = (double)thread->interval_ns * thread->core_share;
    if (thread->activity == NBP_COMPUTES && is_only_waking(thread, sample_ns, holds_gil)) {
        thread->activity = thread->last_wait;
    } else if (thread->activity == NBP_COMPUTES) {
        thread->unexplained_ns -= sample_ns;
    }
    double most_ns = (double)thread->interval_ns * MOST_UNEXPLAINED_SAMPLES;
    thread->unexplained_ns = fmax(fmin(thread->unexplained_ns, most_ns), -most_ns);
}
