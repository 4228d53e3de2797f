/* Checks that a profile from outside keeps the promises of profile.h, on which every renderer and
 * exporter relies. Any thread, no GIL. */
#ifndef NBP_TRACER_PROFILE_CHECK_H
#define NBP_TRACER_PROFILE_CHECK_H

#include "tracer/profile/profile.h"
#include "tracer/profile/schema.h"

enum {
    NBP_MOST_RANKS = 1 << 16,
    NBP_MOST_LAYER_DEPTH = 200,
};

/* Row `at` of `table` has its keys, and figures in range. This check's messages and the next one's
 * start with "it". */
bool nbp_row_check(const nbp_table *table, const void *row, size_t at, nbp_error *error);

/* The profile's own figures are in range, indices point at rows, parents stand before their
 * children, and no column's sum overflows. Its rows must have passed nbp_row_check. */
bool nbp_profile_check(const nbp_profile *profile, nbp_error *error);

/* The figures of a profile that was added up from sound ones are still in range. */
bool nbp_sums_check(const nbp_profile *profile, nbp_error *error);

#endif
