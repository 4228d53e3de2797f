#include "tracer/recording/thread.h"

#include "base/shortage.h"
#include "tracer/linux/cpu.h"
#include "tracer/recording/clock.h"

#include <pthread.h>
#include <stdlib.h>

_Thread_local nbp_thread *nbp_this_thread;
nbp_thread *nbp_threads;
nbp_latest_thread nbp_latest;
void (*nbp_thread_ending)(nbp_thread *thread);

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t ending_key;
static int64_t ended_probe_ticks;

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

static int64_t all_probe_ticks(void) {
    int64_t ticks = ended_probe_ticks;
    for (const nbp_thread *thread = nbp_threads; thread; thread = thread->next) {
        ticks += nbp_thread_own_probe_ticks(thread);
    }
    return ticks;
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
    ended_probe_ticks += nbp_thread_own_probe_ticks(thread);
    nbp_thread **link = &nbp_threads;
    while (*link != thread) {
        link = &(*link)->next;
    }
    *link = thread->next;
    void *own = __builtin_thread_pointer(); /* which a later thread may get */
    atomic_compare_exchange_strong(&nbp_latest.thread_pointer, &own, NULL);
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
    atomic_store(&nbp_latest.thread_pointer, NULL);
    nbp_thread *own = nbp_threads = nbp_thread_if_registered();
    if (own) {
        *own = (nbp_thread){.calls = own->calls, .id = nbp_cpu_thread_id()};
        own->calls.count = 0;
    }
}

const nbp_thread *nbp_thread_with_id(long id) {
    const nbp_thread *thread =
        nbp_latest.thread_pointer && nbp_latest.thread->id == id ? nbp_latest.thread : nbp_threads;
    while (thread && thread->id != id) {
        thread = thread->next;
    }
    return thread;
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
    thread->next = nbp_threads;
    nbp_threads = thread;
    nbp_threads_unlock();
    return nbp_this_thread = thread;
}

nbp_thread *nbp_thread_make_latest(void) {
    nbp_thread *thread = nbp_thread_get();
    if (thread) {
        nbp_threads_lock();
        settle_delay(thread, all_probe_ticks());
        if (nbp_latest.thread_pointer) {
            nbp_latest.thread->delay.left_ticks = nbp_ticks();
        }
        nbp_latest.thread = thread;
        atomic_store_explicit(&nbp_latest.thread_pointer, __builtin_thread_pointer(),
                              memory_order_relaxed);
        nbp_threads_unlock();
    }
    return thread;
}

int64_t nbp_threads_probe_ticks(void) {
    nbp_threads_lock();
    int64_t ticks = all_probe_ticks();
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
