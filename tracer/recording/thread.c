#include "tracer/recording/thread.h"

#include "base/shortage.h"
#include "tracer/linux/cpu.h"
#include "tracer/recording/clock.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

_Thread_local nbp_thread *nbp_this_thread;
nbp_thread *nbp_threads;
nbp_latest_thread nbp_latest;
void (*nbp_thread_ending)(nbp_thread *thread);

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t ending_key;

enum {
    ID_BUCKETS = 1024
};

/* Under the lock. A thread's start, its end and its turn at the GIL walk none of the others. */
static struct {
    size_t count;
    int64_t probe_ticks; /* a thread's part is added when it takes or gives up the GIL */
    nbp_thread *by_id[ID_BUCKETS];
    nbp_thread *recent[NBP_RECENT_THREADS];
    nbp_thread *next_in_turn[NBP_TURN_KINDS];
} all;

void nbp_threads_lock(void) {
    pthread_mutex_lock(&lock);
}

bool nbp_threads_try_lock(void) {
    return pthread_mutex_trylock(&lock) == 0;
}

void nbp_threads_unlock(void) {
    pthread_mutex_unlock(&lock);
}

bool nbp_threads_lock_unless_held(void) {
    return pthread_mutex_lock(&lock) == 0;
}

static nbp_thread **link_to_id(long id) {
    nbp_thread **link = &all.by_id[(size_t)id % ID_BUCKETS];
    while (*link && (*link)->id != id) {
        link = &(*link)->next_in_bucket;
    }
    return link;
}

nbp_thread *nbp_thread_with_id(long id) {
    return *link_to_id(id);
}

static void add_to_sum(nbp_thread *thread) {
    if (thread) {
        int64_t ticks = nbp_thread_own_probe_ticks(thread);
        all.probe_ticks += ticks - thread->summed_probe_ticks;
        thread->summed_probe_ticks = ticks;
    }
}

static int64_t all_probe_ticks(void) {
    add_to_sum(nbp_latest.thread_pointer ? nbp_latest.thread : NULL);
    return all.probe_ticks;
}

/* It replaces the one that has gone longest without a probe. */
static void make_recent(nbp_thread *thread) {
    nbp_thread **oldest = all.recent;
    for (nbp_thread **each = oldest; *oldest && each < all.recent + NBP_RECENT_THREADS; each++) {
        if (!*each || (*each)->delay.left_ticks < (*oldest)->delay.left_ticks) {
            oldest = each;
        }
    }
    if (*oldest) {
        (*oldest)->is_recent = false;
    }
    *oldest = thread;
    thread->is_recent = true;
}

static void add_pick(nbp_picked_threads *picked, nbp_thread *thread, int64_t weight_ticks) {
    picked->items[picked->count].thread = thread;
    picked->items[picked->count++].weight_ticks = weight_ticks;
}

void nbp_threads_pick(nbp_picked_threads *picked, nbp_turn turn, int64_t weight_ticks) {
    picked->count = 0;
    for (size_t at = 0; at < NBP_RECENT_THREADS; at++) {
        if (all.recent[at]) {
            add_pick(picked, all.recent[at], weight_ticks);
        }
    }
    size_t others = all.count - picked->count;
    size_t wanted = others < NBP_ROTATING_THREADS ? others : NBP_ROTATING_THREADS;
    for (size_t left = wanted; left;) {
        nbp_thread *thread = all.next_in_turn[turn] ? all.next_in_turn[turn] : nbp_threads;
        all.next_in_turn[turn] = thread->next;
        if (!thread->is_recent) {
            add_pick(picked, thread, weight_ticks * (int64_t)others / (int64_t)wanted);
            left--;
        }
    }
}

static void link_in(nbp_thread *thread) {
    thread->next = nbp_threads;
    if (nbp_threads) {
        nbp_threads->previous = thread;
    }
    nbp_threads = thread;
    nbp_thread **bucket = &all.by_id[(size_t)thread->id % ID_BUCKETS];
    thread->next_in_bucket = *bucket;
    *bucket = thread;
    all.count++;
}

static void link_out(nbp_thread *thread) {
    *(thread->previous ? &thread->previous->next : &nbp_threads) = thread->next;
    if (thread->next) {
        thread->next->previous = thread->previous;
    }
    *link_to_id(thread->id) = thread->next_in_bucket;
    for (size_t at = 0; at < NBP_RECENT_THREADS; at++) {
        all.recent[at] = all.recent[at] == thread ? NULL : all.recent[at];
    }
    for (size_t at = 0; at < NBP_TURN_KINDS; at++) {
        all.next_in_turn[at] = all.next_in_turn[at] == thread ? thread->next : all.next_in_turn[at];
    }
    all.count--;
}

static void set_latest_pointers(void *thread_pointer, bool is_plain) {
    atomic_store_explicit(&nbp_latest.thread_pointer, thread_pointer, memory_order_relaxed);
    atomic_store_explicit(&nbp_latest.plain_thread_pointer, is_plain ? thread_pointer : NULL,
                          memory_order_relaxed);
}

static void settle_delay(nbp_thread *thread, int64_t all_ticks) {
    int64_t own_ticks = nbp_thread_own_probe_ticks(thread);
    thread->probe_ticks +=
        nbp_delay_settle(&thread->delay, own_ticks, all_ticks - own_ticks, nbp_ticks());
}

static void unregister(void *record) {
    nbp_thread *thread = record;
    nbp_threads_lock();
    if (nbp_thread_ending) {
        nbp_thread_ending(thread);
    }
    add_to_sum(thread);
    link_out(thread);
    if (nbp_thread_is_latest()) {
        set_latest_pointers(NULL, false); /* a later thread may get the same pointer */
    }
    nbp_threads_unlock();
    nbp_this_thread = NULL;
    nbp_array_free(&thread->calls);
    free(thread);
}

static void set_up(void) {
    pthread_key_create(&ending_key, unregister);
}

nbp_thread *nbp_thread_if_registered(void) {
    pthread_once(&once, set_up);
    return pthread_getspecific(ending_key);
}

/* The other records are not freed: the fork may have caught their threads halfway through them. */
void nbp_threads_after_fork(void) {
    lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    nbp_thread_ending = NULL;
    set_latest_pointers(NULL, false);
    memset(&all, 0, sizeof all);
    nbp_threads = NULL;
    nbp_thread *own = nbp_thread_if_registered();
    if (own) {
        *own = (nbp_thread){.calls = own->calls, .id = nbp_cpu_thread_id()};
        own->calls.count = 0;
        link_in(own);
    }
}

nbp_thread *nbp_thread_register(void) {
    pthread_once(&once, set_up);
    nbp_thread *thread = nbp_allocated(calloc(1, sizeof *thread));
    if (!thread || pthread_setspecific(ending_key, thread) != 0) {
        free(thread);
        return NULL;
    }
    thread->id = nbp_cpu_thread_id();
    nbp_threads_lock();
    link_in(thread);
    nbp_threads_unlock();
    return nbp_this_thread = thread;
}

nbp_thread *nbp_thread_make_latest(void) {
    nbp_thread *thread = nbp_thread_get();
    if (thread) {
        nbp_threads_lock();
        add_to_sum(thread);
        settle_delay(thread, all_probe_ticks());
        if (nbp_latest.thread_pointer) {
            nbp_latest.thread->delay.left_ticks = nbp_ticks();
        }
        if (!thread->is_recent) {
            make_recent(thread);
        }
        nbp_latest.thread = thread;
        set_latest_pointers(__builtin_thread_pointer(), !thread->call_greenlet.has_switched);
        nbp_threads_unlock();
    }
    return thread;
}

int64_t nbp_threads_probe_ticks(void) {
    nbp_threads_lock();
    for (nbp_thread *thread = nbp_threads; thread; thread = thread->next) {
        add_to_sum(thread);
    }
    int64_t ticks = all.probe_ticks;
    nbp_threads_unlock();
    return ticks;
}

void nbp_threads_settle_delays(void) {
    nbp_threads_lock();
    int64_t all_ticks = all_probe_ticks();
    for (nbp_thread *thread = nbp_threads; thread; thread = thread->next) {
        settle_delay(thread, all_ticks);
        thread->delay.lock_share = thread->delay.gil_share = thread->delay.owed_ticks = 0;
        thread->delay.wait = NBP_WAIT_UNSEEN;
    }
    nbp_threads_unlock();
}
