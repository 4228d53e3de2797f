/* Picks the blocks to track: every large one, and of the small ones that which holds one random
 * byte in each 16 KiB that a thread allocates. Such a sample stands for the whole 16 KiB.
 *
 * Any thread, no GIL. Its state is not thread-local, because a shared library reaches that through
 * a call, which can itself allocate. Threads that happen to share a lane may lose a step of its
 * count, which only moves the next sample. */
#ifndef NBP_TRACER_MEMORY_PICKER_H
#define NBP_TRACER_MEMORY_PICKER_H

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    NBP_LARGE_BLOCK_BYTES = 16 << 10,
    NBP_LANE_BITS = 8,
    NBP_OBJECT_LANE_COUNT = 64,
};

typedef struct {
    alignas(64) _Atomic int64_t left_bytes; /* until the next picked byte */
    _Atomic int64_t rest_bytes;             /* from that byte to the end of its 16 KiB */
    _Atomic(void *) muted_thread;
} nbp_lane;

extern __attribute__((visibility("hidden"))) nbp_lane nbp_lanes[1 << NBP_LANE_BITS];

/* For Python's small objects. The GIL lets all threads share these, so they can go by size. Two
 * lines that take turns with objects of two sizes then cannot take each other's samples. */
extern __attribute__((visibility("hidden"))) nbp_lane nbp_object_lanes[NBP_OBJECT_LANE_COUNT];

static inline nbp_lane *nbp_object_lane(size_t size_bytes) {
    return &nbp_object_lanes[size_bytes / 8 % NBP_OBJECT_LANE_COUNT];
}

static inline nbp_lane *nbp_own_lane(void) {
    uint64_t mixed = (uintptr_t)__builtin_thread_pointer() * UINT64_C(0x9e3779b97f4a7c15);
    return &nbp_lanes[mixed >> (64 - NBP_LANE_BITS)];
}

/* Hot path, for a small block. If it returns true, nbp_lane_picked_bytes must follow. */
static inline bool nbp_lane_picks(nbp_lane *lane, size_t size_bytes) {
    int64_t left_bytes =
        atomic_load_explicit(&lane->left_bytes, memory_order_relaxed) - (int64_t)size_bytes;
    atomic_store_explicit(&lane->left_bytes, left_bytes, memory_order_relaxed);
    return __builtin_expect(left_bytes < 0, false);
}

/* What the picked block stands for. It can be 0, if another thread took the sample. */
int64_t nbp_lane_picked_bytes(nbp_lane *lane);

/* The same two for a block of any size, in the thread's lane. */
static inline bool nbp_picks(size_t size_bytes) {
    return size_bytes >= NBP_LARGE_BLOCK_BYTES || nbp_lane_picks(nbp_own_lane(), size_bytes);
}

static inline int64_t nbp_picked_bytes(size_t size_bytes) {
    return size_bytes >= NBP_LARGE_BLOCK_BYTES ? (int64_t)size_bytes
                                               : nbp_lane_picked_bytes(nbp_own_lane());
}

/* Gives every lane a fresh random start. */
void nbp_picker_reset(void);

/* One allocator is often built on another. The outer hook mutes the inner one while it calls the
 * allocator, so that a block counts once. Give nbp_unmute what nbp_mute returned. */
static inline bool nbp_is_muted(void) {
    return atomic_load_explicit(&nbp_own_lane()->muted_thread, memory_order_relaxed) ==
           __builtin_thread_pointer();
}

static inline bool nbp_mute(void) {
    bool was_muted = nbp_is_muted();
    atomic_store_explicit(&nbp_own_lane()->muted_thread, __builtin_thread_pointer(),
                          memory_order_relaxed);
    return was_muted;
}

static inline void nbp_unmute(bool was_muted) {
    if (!was_muted) {
        atomic_store_explicit(&nbp_own_lane()->muted_thread, NULL, memory_order_relaxed);
    }
}

#endif
