#include "tracer/memory/picker.h"

#include "base/array.h"
#include "base/map.h"

nbp_lane nbp_lanes[1 << NBP_LANE_BITS], nbp_object_lanes[NBP_OBJECT_LANE_COUNT];

static int64_t random_offset(void) {
    static _Atomic uint64_t draws;
    uint64_t draw = atomic_fetch_add_explicit(&draws, 1, memory_order_relaxed);
    uint64_t mixed = nbp_map_mix(nbp_map_mix((uintptr_t)&draws, draw), draw);
    return (int64_t)(mixed >> 32) % NBP_LARGE_BLOCK_BYTES;
}

static void set(nbp_lane *lane, int64_t left_bytes, int64_t rest_bytes) {
    atomic_store_explicit(&lane->left_bytes, left_bytes, memory_order_relaxed);
    atomic_store_explicit(&lane->rest_bytes, rest_bytes, memory_order_relaxed);
}

int64_t nbp_lane_picked_bytes(nbp_lane *lane) {
    int64_t left_bytes = lane->left_bytes, rest_bytes = lane->rest_bytes, picked_bytes = 0;
    for (; left_bytes < 0; picked_bytes += NBP_LARGE_BLOCK_BYTES) {
        int64_t offset = random_offset();
        left_bytes += rest_bytes + offset;
        rest_bytes = NBP_LARGE_BLOCK_BYTES - offset;
    }
    set(lane, left_bytes, rest_bytes);
    return picked_bytes;
}

static void reset(nbp_lane *lane) {
    int64_t offset = random_offset();
    set(lane, offset, NBP_LARGE_BLOCK_BYTES - offset);
}

void nbp_picker_reset(void) {
    for (size_t at = 0; at < NBP_COUNT(nbp_object_lanes); at++) {
        reset(&nbp_object_lanes[at]);
    }
    for (size_t at = 0; at < NBP_COUNT(nbp_lanes); at++) {
        reset(&nbp_lanes[at]);
    }
}
