/* Remembers which path a call took, so that the next one like it need not look for it. On a hot
 * path that is all a probe does: the entry is counted here, and reaches the tree later.
 *
 * Needs the GIL. This is the function view's whole cost in a tight loop, beside Python's own. */
#ifndef NBP_TRACER_CALLS_SHORTCUTS_H
#define NBP_TRACER_CALLS_SHORTCUTS_H

#include "tracer/calls/call_tracer.h"

enum {
    NBP_SHORTCUT_BITS = 12,
    NBP_SHORTCUT_ENTRIES = 512, /* then one takes the slow way, which hands them to the tree */
};

/* Where paths are also known by the traced line that made the call, a shortcut is for one such
 * line. This is 0 for every other caller. */
typedef uint32_t nbp_shortcut_line;

typedef struct {
    uintptr_t key;  /* of the callee, and of the kind of entry */
    uint64_t start; /* the path that it leads from, and the line */
    uint32_t to;
    uint32_t probe_ticks;                   /* of the entries that the tree lacks */
    uint16_t entries_left, entries_granted; /* 0 unless hot. The tree lacks the difference */
    uint8_t kind;
} nbp_shortcut;

_Static_assert(sizeof(nbp_shortcut) <= 32, "two share a cache line");

typedef struct {
    nbp_shortcut slots[1 << NBP_SHORTCUT_BITS];
    uint32_t entries_since_reference_task;
    bool has_hot_paths;
} nbp_shortcuts;

static inline uint64_t nbp_shortcut_start(uint32_t from, nbp_shortcut_line line) {
    return line * (UINT64_C(1) << 32) + from;
}

static inline nbp_shortcut *nbp_shortcuts_slot(nbp_shortcuts *shortcuts, uintptr_t key,
                                               uint64_t start) {
    uint64_t mixed = (key + start) * UINT64_C(0x9e3779b97f4a7c15);
    return &shortcuts->slots[mixed >> (64 - NBP_SHORTCUT_BITS)];
}

/* A set of the table's 32 equal parts, so that forgetting a key need not search all of it. */
typedef uint32_t nbp_shortcut_regions;

/* Replaces whatever was in the slot. Returns the slot's region. */
nbp_shortcut_regions nbp_shortcuts_add(nbp_shortcuts *shortcuts, nbp_call_tracer *tracer,
                                       uintptr_t key, uint64_t start, uint32_t to,
                                       nbp_entry_kind kind);

/* Drops the shortcuts of `key` and of its resumptions, which are all in `regions`. */
void nbp_shortcuts_forget(nbp_shortcuts *shortcuts, nbp_call_tracer *tracer, uintptr_t key,
                          nbp_shortcut_regions regions);

/* Enters the path that this call took last time, or returns false. */
bool nbp_shortcuts_enter(nbp_shortcuts *shortcuts, nbp_call_tracer *tracer, nbp_thread *thread,
                         const void *token, uintptr_t key, nbp_shortcut_line line);

/* Hands every entry that was counted here to the tree. */
void nbp_shortcuts_settle(nbp_shortcuts *shortcuts, nbp_call_tracer *tracer);

/* `thread`, if it is in a stretch of hot code. Then it has a call under way. */
static inline nbp_thread *nbp_if_hot(nbp_thread *thread) {
    return nbp_stretch_stratum(&thread->call_stretch) % 2 ? thread : NULL;
}

/* The calling thread, if it is hot and has switched no greenlets. One that has must first check
 * that its stack of calls is the running greenlet's. */
static inline nbp_thread *nbp_plain_hot_thread(void) {
    void *latest = atomic_load_explicit(&nbp_latest.plain_thread_pointer, memory_order_relaxed);
    return __builtin_expect(latest == __builtin_thread_pointer(), true)
               ? nbp_if_hot(nbp_latest.thread)
               : NULL;
}

/* These two take a hot thread or NULL. They do nothing and return false, unless it enters or leaves
 * a hot path. */
static inline bool nbp_shortcuts_enter_hot(nbp_shortcuts *shortcuts, const nbp_call_costs *costs,
                                           nbp_thread *thread, const void *token, uintptr_t key,
                                           nbp_shortcut_line line, nbp_entry_kind kind) {
    if (__builtin_expect(!thread || thread->calls.count == thread->calls.capacity, false)) {
        return false;
    }
    nbp_call *call = &thread->calls.items[thread->calls.count];
    uint64_t start = nbp_shortcut_start(call[-1].path, line);
    nbp_shortcut *shortcut = nbp_shortcuts_slot(shortcuts, key, start);
    if (__builtin_expect(shortcut->key != key || shortcut->start != start ||
                             !shortcut->entries_left || call[-1].is_muted,
                         false)) {
        return false;
    }
    uint32_t to = shortcut->to;
    shortcut->entries_left--;
    thread->calls.count++;
    int64_t probe_ticks = nbp_call_probe_ticks(costs, kind);
    shortcut->probe_ticks += (uint32_t)probe_ticks;
    thread->call_probe_ticks += probe_ticks;
    *call = (nbp_call){
        .token = token, .path = to, .is_native = kind == NBP_ENTRY_NATIVE, .is_shortcut = true};
    atomic_store_explicit(&thread->call_path, to, memory_order_relaxed);
    return true;
}

static inline bool nbp_shortcuts_leave_hot(nbp_thread *thread, const void *token) {
    const nbp_call *call = thread ? &thread->calls.items[thread->calls.count - 1] : NULL;
    if (__builtin_expect(!thread || call->token != token || !call->is_shortcut, false)) {
        return false;
    }
    thread->calls.count--;
    atomic_store_explicit(&thread->call_path, call[-1].path, memory_order_relaxed);
    return true;
}

#endif
