/* What the probes keep for each thread, and the one lock that the tracer has.
 *
 * A thread writes its own record, under the GIL. The sampler and the device back ends have no GIL,
 * so they hold nbp_threads_lock while they read a record or the line tables, and a thread holds it
 * while it changes those tables.
 *
 * An allocator's hook may ask for the lock. So its holder never waits for the GIL or another lock,
 * and never calls malloc or free: whatever grows under the lock lives in an arena. */
#ifndef NBP_TRACER_RECORDING_THREAD_H
#define NBP_TRACER_RECORDING_THREAD_H

#include "tracer/sampling/delays.h"
#include "tracer/sampling/shares.h"

#include <stdatomic.h>

/* The stretch of time that a thread is in. Stratum 0 is outside all traced code. */
typedef struct {
    _Atomic nbp_stratum stratum;
    int64_t start_ticks; /* on the view's own clock, which stands still inside probes */
} nbp_stretch;

enum {
    NBP_SPAN_BITS = 29
};

typedef struct {
    const void *token;             /* the code or callable, which the matching return names too */
    uint32_t path;                 /* the call path that its time goes to */
    uint32_t span : NBP_SPAN_BITS; /* its index in the timeline, plus one; or 0 */
    uint32_t is_muted : 1;         /* machinery: its time stays with the caller */
    uint32_t is_native : 1;
    uint32_t is_shortcut : 1; /* on a hot path, and with no span */
} nbp_call;

_Static_assert(sizeof(nbp_call) <= 16, "a probe writes it in two stores");

/* Which greenlet a view's probes last saw on a thread. tracer/cpython/greenlets.h fills it. */
typedef struct {
    uint64_t state_id;    /* of the interpreter's record of the thread, or 0 before any probe */
    const void *identity; /* of the greenlet */
    _Atomic uint64_t version;
    _Atomic(const void *) chunk;
    _Atomic bool has_switched; /* during this recording */
} nbp_greenlet_mark;

typedef struct nbp_thread nbp_thread;
struct nbp_thread {
    int64_t probe_ticks;      /* the probes' cost so far, which both views take off their clock */
    int64_t call_probe_ticks; /* further cost, which the function view takes off path by path */
    int64_t idle_probe_ticks; /* the part of probe_ticks in this stretch that samples can check */
    nbp_stretch line_stretch, call_stretch;
    _Atomic uint32_t call_path;
    NBP_ARRAY(nbp_call) calls;
    nbp_delay delay;          /* under the lock */
    int64_t line_delay_ticks; /* the delay as of the start of its line stretch */
    void *python_state;       /* as of the latest timed line */
    uintptr_t sampled_at;     /* the sampler's: where it saw the thread last */
    nbp_greenlet_mark line_greenlet, call_greenlet;
    long id;
    _Atomic bool
        is_finding_code; /* in a probe that may take long, and reports its cost at the end */

    /* thread.c's, under the lock. */
    int64_t summed_probe_ticks; /* the part of its probes' cost that is in the sum of all threads */
    bool is_recent;
    nbp_thread *next, *previous, *next_in_bucket;
};

extern _Thread_local nbp_thread *nbp_this_thread;

/* Every thread that has met a probe and is still alive. Read it under the lock. */
extern nbp_thread *nbp_threads;

/* Under the lock. NULL for a thread that has met no probe. */
nbp_thread *nbp_thread_with_id(long id);

enum {
    NBP_RECENT_THREADS = 16,
    NBP_ROTATING_THREADS = 8,
};

/* The threads that one sample looks at, so that its cost does not grow with their number: those
 * that met a probe most recently, and a few of the others in turn. If 8 of 800 are picked in turn,
 * each has 100 times the sample's weight. */
typedef struct {
    struct {
        nbp_thread *thread;
        int64_t weight_ticks;
    } items[NBP_RECENT_THREADS + NBP_ROTATING_THREADS];
    size_t count;
} nbp_picked_threads;

/* Under the lock, and valid for as long as it is held. `turn` names the caller's own rotation. */
typedef enum {
    NBP_TURN_OF_STACKS,
    NBP_TURN_OF_DELAYS,
    NBP_TURN_KINDS
} nbp_turn;
void nbp_threads_pick(nbp_picked_threads *picked, nbp_turn turn, int64_t weight_ticks);

/* Called under the lock, without the GIL, by a thread that is ending. */
extern void (*nbp_thread_ending)(nbp_thread *thread);

void nbp_threads_lock(void);
bool nbp_threads_try_lock(void);
void nbp_threads_unlock(void);

/* For code that may have interrupted the lock's holder. Returns false if this thread holds it. */
bool nbp_threads_lock_unless_held(void);

/* In a forked child: leaves only the calling thread's record, with its new id and nothing under
 * way. */
void nbp_threads_after_fork(void);

/* All that the probes have cost one thread so far, those of other threads too. */
static inline int64_t nbp_thread_probe_ticks(const nbp_thread *thread) {
    return thread->probe_ticks + thread->call_probe_ticks;
}

static inline int64_t nbp_thread_own_probe_ticks(const nbp_thread *thread) {
    return nbp_thread_probe_ticks(thread) - thread->delay.ticks;
}

/* The probes' cost on all threads, those that have ended too. */
int64_t nbp_threads_probe_ticks(void);

/* Under the GIL, once the sampler has stopped. It also forgets what that saw. */
void nbp_threads_settle_delays(void);

nbp_thread *nbp_thread_register(void);

/* The calling thread's record, if it has one. A thread's first use of nbp_this_thread can call
 * malloc, and this cannot. */
nbp_thread *nbp_thread_if_registered(void);

/* The calling thread's record. NULL when memory runs out. */
static inline nbp_thread *nbp_thread_get(void) {
    nbp_thread *thread = nbp_this_thread;
    return __builtin_expect(thread != NULL, true) ? thread : nbp_thread_register();
}

/* A shared library reaches its thread-local variables through a call, which costs a hot probe as
 * much as all its other work. So the thread that had the GIL last leaves its record here, under the
 * lock. */
typedef struct {
    _Atomic(void *) thread_pointer;
    _Atomic(void *) plain_thread_pointer; /* the same, or NULL if its calls switch greenlets */
    nbp_thread *thread;
} nbp_latest_thread;

extern __attribute__((visibility("hidden"))) nbp_latest_thread nbp_latest;

/* These three need the GIL. Whether nbp_latest.thread is the calling thread's record. */
static inline bool nbp_thread_is_latest(void) {
    return __builtin_expect(
        atomic_load_explicit(&nbp_latest.thread_pointer, memory_order_relaxed) ==
            __builtin_thread_pointer(),
        true);
}

nbp_thread *nbp_thread_make_latest(void);

/* As nbp_thread_get, but quicker. */
static inline nbp_thread *nbp_thread_under_gil(void) {
    return nbp_thread_is_latest() ? nbp_latest.thread : nbp_thread_make_latest();
}

static inline nbp_stratum nbp_stretch_stratum(const nbp_stretch *stretch) {
    return atomic_load_explicit(&stretch->stratum, memory_order_relaxed);
}

/* Adds the stretch that ends at `now_ticks` to its stratum in `ticks`, and begins the next. */
static inline void nbp_stretch_turn(nbp_stretch *stretch, int64_t *ticks, int64_t now_ticks,
                                    nbp_stratum next) {
    nbp_stratum ending = nbp_stretch_stratum(stretch);
    ticks[ending] += ending ? now_ticks - stretch->start_ticks : 0;
    stretch->start_ticks = now_ticks;
    atomic_store_explicit(&stretch->stratum, next, memory_order_relaxed);
}

#endif
