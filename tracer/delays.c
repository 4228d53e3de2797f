#include "tracer/delays.h"

#include "tracer/linux/futex.h"
#include "tracer/thread.h"

int64_t nbp_delay_settle(nbp_delay *delay, int64_t others_ticks) {
    if (delay->seen_ticks) {
        delay->held_share = (double)delay->held_ticks / (double)delay->seen_ticks;
    }
    int64_t more = (int64_t)(delay->held_share * (double)(others_ticks - delay->others_ticks));
    delay->ticks += more;
    delay->others_ticks = others_ticks;
    delay->seen_ticks = delay->held_ticks = 0;
    return more;
}

static nbp_stratum both_strata(const nbp_thread *thread) {
    return nbp_stretch_stratum(&thread->line_stretch) | nbp_stretch_stratum(&thread->call_stretch);
}

static bool is_bystander(const nbp_thread *thread) {
    return thread != nbp_latest.thread && both_strata(thread);
}

/* A lock says nothing of who will release it. It is taken to be the probed thread only while no
 * other is busy with something else. Returns how many bystanders there are. */
static size_t add_sample(int64_t weight_ticks) {
    bool any_is_busy = false;
    for (const nbp_thread *thread = nbp_threads; thread; thread = thread->next) {
        any_is_busy |= is_bystander(thread) && thread->delay.wait == NBP_WAIT_OTHER;
    }
    size_t count = 0;
    for (nbp_thread *thread = nbp_threads; thread; thread = thread->next) {
        nbp_delay *delay = &thread->delay;
        if (is_bystander(thread)) {
            bool is_held =
                delay->wait == NBP_WAIT_GIL || (delay->wait == NBP_WAIT_LOCK && !any_is_busy);
            delay->seen_ticks += delay->wait == NBP_WAIT_UNSEEN ? 0 : weight_ticks;
            delay->held_ticks += is_held ? weight_ticks : 0;
            count++;
        }
    }
    return count;
}

static long id_of_bystander(size_t nth) {
    for (const nbp_thread *thread = nbp_threads; thread; thread = thread->next) {
        if (is_bystander(thread) && nth-- == 0) {
            return thread->id;
        }
    }
    return 0;
}

static nbp_wait wait_of(const nbp_delay_watch *watch, long thread_id) {
    nbp_futex_wait futex = nbp_futex_wait_of(thread_id);
    if (futex.address - watch->gil_start < watch->gil_size_bytes) {
        return NBP_WAIT_GIL;
    }
    return futex.address && !futex.has_timeout ? NBP_WAIT_LOCK : NBP_WAIT_OTHER;
}

void nbp_delays_sample(nbp_delay_watch *watch, int64_t weight_ticks) {
    if (!nbp_threads_try_lock()) {
        return;
    }
    bool is_hot = nbp_latest.thread_pointer && both_strata(nbp_latest.thread) % 2;
    size_t count = is_hot ? add_sample(weight_ticks) : 0;
    long id = count ? id_of_bystander(watch->turn++ % count) : 0;
    nbp_threads_unlock();
    if (!id) {
        return;
    }
    nbp_wait wait = wait_of(watch, id);
    nbp_threads_lock();
    for (nbp_thread *thread = nbp_threads; thread; thread = thread->next) {
        if (thread->id == id && is_bystander(thread)) {
            thread->delay.wait = wait;
        }
    }
    nbp_threads_unlock();
}
