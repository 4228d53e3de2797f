/* Where the allocators' hooks report. It passes their events to the one ledger that is open.
 *
 * Any thread, no GIL, at any time: without a ledger, and in a forked child, nothing happens. errno
 * is kept. Its lock comes before the tracer's, and its holder never calls malloc. */
#ifndef NBP_TRACER_MEMORY_TRACKER_H
#define NBP_TRACER_MEMORY_TRACKER_H

#include "tracer/memory/ledger.h"
#include "tracer/memory/picker.h"

/* No other may be open. After the second returns, no hook touches the ledger. */
void nbp_tracker_open(nbp_memory_ledger *ledger);
void nbp_tracker_close(void);
void nbp_tracker_after_fork(void);

/* Takes the lock and returns the open ledger, or else returns NULL. */
nbp_memory_ledger *nbp_tracker_enter(void);
void nbp_tracker_leave(void);

enum {
    NBP_FILTER_BITS = 19
};

/* How many tracked blocks have each hash, so that most calls of free need no lock. */
extern __attribute__((visibility("hidden"))) _Atomic uint8_t nbp_tracked[1 << NBP_FILTER_BITS];

/* Neighbouring blocks get neighbouring counts, which then share a cache line. */
static inline _Atomic uint8_t *nbp_tracked_count(const void *address) {
    uintptr_t number = (uintptr_t)address >> 4;
    return &nbp_tracked[(number + (number >> NBP_FILTER_BITS) * 40503) % sizeof nbp_tracked];
}

static inline bool nbp_may_be_tracked(const void *address) {
    return atomic_load_explicit(nbp_tracked_count(address), memory_order_relaxed);
}

/* After an allocation that nbp_picks picked. `address` is NULL if it failed. */
void nbp_track(const void *address, size_t size_bytes);

/* The same for a caller that has called nbp_lane_picked_bytes itself. */
void nbp_track_sample(const void *address, int64_t picked_bytes, int64_t allocated_bytes);

/* Before a block is freed. `size_bytes` is its size, or 0 if that is unknown: a large block that is
 * not tracked dates from before the profile. Returns whether it was tracked. */
bool nbp_untrack(const void *address, size_t size_bytes);

/* A block that is being resized. It leaves the ledger first, because another thread may get its
 * address before the allocator returns. */
typedef struct {
    nbp_block block; /* with no address if it was not tracked */
    size_t size_bytes;
    uint64_t opening;
} nbp_resize;

/* Around a resize. `old_bytes` is 0 if unknown, and `address` is NULL if the resize failed. */
nbp_resize nbp_resize_begin(const void *old_address, size_t old_bytes);
void nbp_resize_end(const nbp_resize *resize, const void *address, size_t size_bytes);

typedef struct {
    int64_t tracked_bytes, earlier_bytes;
} nbp_unmapped;

/* `old` is what the second gave for the mapping that this one is resized from, or else zeros. */
void nbp_track_mapping(const void *address, size_t size_bytes, nbp_unmapped old);
nbp_unmapped nbp_untrack_mapping(const void *address, size_t size_bytes);

/* For a new mapping that does not count: its range no longer holds one from before the profile. */
void nbp_forget_earlier_mapping(const void *address, size_t size_bytes);

/* `handle` is anything that is unique while the block lives. A new block replaces an old one with
 * the same handle, as when a caching allocator hands out the start of what it just reserved. */
void nbp_track_on_device(uint64_t handle, size_t size_bytes);
void nbp_untrack_on_device(uint64_t handle);

bool nbp_tracker_is_open(void);

/* How many allocations came while their thread was muted. It shows that a hook is reached. */
uint64_t nbp_tracker_muted_count(void);

#endif
