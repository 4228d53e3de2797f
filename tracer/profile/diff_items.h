/* A profile's rows in the one shape that a diff compares. One thread at a time; no GIL. */
#ifndef NBP_TRACER_PROFILE_DIFF_ITEMS_H
#define NBP_TRACER_PROFILE_DIFF_ITEMS_H

#include "tracer/profile/figures.h"

/* The time compared is a line's self time, a function's total, a layer's forward and backward, and
 * a routed call's on both sides. */
typedef enum {
    NBP_DIFF_LINES,
    NBP_DIFF_INNER_LINES,
    NBP_DIFF_FUNCTIONS,
    NBP_DIFF_LAYERS,
    NBP_DIFF_DEVICE_OPS,
    NBP_DIFF_DISPATCHES,
    NBP_DIFF_STEPS,
    NBP_DIFF_TABLE_COUNT,
} nbp_diff_table;

typedef struct {
    uint64_t key; /* equal for the same row of another run */
    const char *name, *file;
    int64_t cell, line, count, host_ns, device_ns;
    nbp_figures figures;
    bool is_own;
} nbp_diff_item;

typedef NBP_ARRAY(nbp_diff_item) nbp_diff_items;

/* Appends the rows of `table`. Returns false when memory runs out. */
bool nbp_diff_gather(nbp_diff_items *items, const nbp_profile *profile, nbp_diff_table table);

#endif
