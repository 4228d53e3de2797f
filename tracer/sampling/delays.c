#include "tracer/sampling/delays.h"

#include "tracer/linux/futex.h"
#include "tracer/recording/thread.h"

#include <math.h>

enum {
    TURNS_PER_UNTRACED_CHECK = 8,
    MOST_OWED_SWITCHES = 8,
    MOST_TURNS_PER_RIVAL = 4, /* in one wait for the GIL, which has no fair queue */
};

/* A long wait for the GIL ends at the switch interval, whatever the probes cost. They only add to
 * the number of such waits: one for each interval's worth of the thread's own. The other threads
 * still fall behind, so the rest is owed to this one's next wait for them.
 *
 * `waited` may be many waits with no probe between them, as in a one-line loop around a sleep. */
static double long_gil_delay(nbp_delay *delay, double waited, double own, double others) {
    double whole = delay->gil_share * others;
    double turns_per_wait =
        fmin(waited / (double)delay->switch_ticks, (double)(MOST_TURNS_PER_RIVAL * delay->rivals));
    double taken = fmin(whole, turns_per_wait * own);
    delay->owed_ticks =
        fmin(delay->owed_ticks + whole - taken, (double)(MOST_OWED_SWITCHES * delay->switch_ticks));
    return taken;
}

static double lock_delay(nbp_delay *delay, double others, double away) {
    double taken = delay->lock_share * others;
    double repaid = fmax(fmin(delay->owed_ticks, delay->lock_share * away - taken), 0);
    delay->owed_ticks -= repaid;
    return taken + repaid;
}

int64_t nbp_delay_settle(nbp_delay *delay, int64_t own_ticks, int64_t others_ticks,
                         int64_t now_ticks) {
    if (delay->seen_ticks) {
        delay->lock_share = (double)delay->lock_ticks / (double)delay->seen_ticks;
        delay->gil_share = (double)delay->gil_ticks / (double)delay->seen_ticks;
    }
    double own = (double)(own_ticks - delay->own_ticks),
           others = (double)(others_ticks - delay->others_ticks);
    double away = (double)(now_ticks - delay->left_ticks);
    /* On a busy machine, the sampler can miss a whole wait. That is taken to be like the last. */
    double waited = delay->seen_ticks ? (double)delay->gil_ticks : delay->gil_share * away;
    bool is_long = waited > 0 && away >= (double)delay->switch_ticks;
    double for_gil =
        is_long ? long_gil_delay(delay, waited, own, others) : delay->gil_share * others;
    int64_t more = (int64_t)(for_gil + lock_delay(delay, others, away));
    delay->ticks += more;
    delay->own_ticks = own_ticks;
    delay->others_ticks = others_ticks;
    delay->seen_ticks = delay->lock_ticks = delay->gil_ticks = 0;
    return more;
}

static nbp_stratum both_strata(const nbp_thread *thread) {
    return nbp_stretch_stratum(&thread->line_stretch) | nbp_stretch_stratum(&thread->call_stretch);
}

static bool may_be_delayed(const nbp_thread *thread) {
    return thread != nbp_latest.thread && both_strata(thread);
}

static void keep_delayed(nbp_picked_threads *picked) {
    size_t count = 0;
    for (size_t at = 0; at < picked->count; at++) {
        if (may_be_delayed(picked->items[at].thread)) {
            picked->items[count++] = picked->items[at];
        }
    }
    picked->count = count;
}

/* A lock says nothing of who will release it. It is taken to be the probed thread only while no
 * other is busy with something else. */
static void add_sample(const nbp_delay_watch *watch, const nbp_picked_threads *delayed) {
    bool any_is_busy = watch->untraced_is_busy;
    for (size_t at = 0; at < delayed->count; at++) {
        any_is_busy |= delayed->items[at].thread->delay.wait == NBP_WAIT_OTHER;
    }
    for (size_t at = 0; at < delayed->count; at++) {
        nbp_delay *delay = &delayed->items[at].thread->delay;
        int64_t weight_ticks = delayed->items[at].weight_ticks;
        delay->seen_ticks += delay->wait == NBP_WAIT_UNSEEN ? 0 : weight_ticks;
        delay->lock_ticks += delay->wait == NBP_WAIT_LOCK && !any_is_busy ? weight_ticks : 0;
        delay->gil_ticks += delay->wait == NBP_WAIT_GIL ? weight_ticks : 0;
        delay->switch_ticks = watch->switch_ticks;
        /* The count has this thread and lacks the probed one, so it equals that of the others. */
        delay->rivals = delayed->count;
    }
}

static nbp_wait wait_of(const nbp_delay_watch *watch, long thread_id) {
    nbp_futex_wait futex = nbp_futex_wait_of(thread_id);
    if (futex.is_queued) {
        return NBP_WAIT_UNSEEN;
    }
    if (futex.address - watch->gil_start < watch->gil_size_bytes) {
        return NBP_WAIT_GIL;
    }
    return futex.is_private && !futex.has_timeout ? NBP_WAIT_LOCK : NBP_WAIT_OTHER;
}

static bool is_untraced(long thread_id) {
    nbp_threads_lock();
    const nbp_thread *thread = nbp_thread_with_id(thread_id);
    bool is_recorded = thread && both_strata(thread);
    nbp_threads_unlock();
    return !is_recorded;
}

static bool any_untraced_is_busy(const nbp_delay_watch *watch) {
    long ids[NBP_MOST_NEW_THREADS];
    for (size_t left = watch->list_new_threads(watch->context, ids); left--;) {
        if (is_untraced(ids[left]) && wait_of(watch, ids[left]) == NBP_WAIT_OTHER) {
            return true;
        }
    }
    return false;
}

void nbp_delays_sample(nbp_delay_watch *watch, int64_t weight_ticks) {
    if (!nbp_threads_try_lock()) {
        return;
    }
    nbp_picked_threads delayed = {0};
    if (nbp_latest.thread_pointer && both_strata(nbp_latest.thread) % 2) {
        nbp_threads_pick(&delayed, NBP_TURN_OF_DELAYS, weight_ticks);
        keep_delayed(&delayed);
        add_sample(watch, &delayed);
    }
    long id = delayed.count ? delayed.items[watch->turn++ % delayed.count].thread->id : 0;
    nbp_threads_unlock();
    if (!id) {
        return;
    }
    if (watch->turn % TURNS_PER_UNTRACED_CHECK == 1) {
        watch->untraced_is_busy = any_untraced_is_busy(watch);
    }
    nbp_wait wait = wait_of(watch, id);
    nbp_threads_lock();
    nbp_thread *thread = nbp_thread_with_id(id);
    if (thread && may_be_delayed(thread) && wait != NBP_WAIT_UNSEEN) {
        thread->delay.wait = wait;
    }
    nbp_threads_unlock();
}
