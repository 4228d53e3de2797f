/* Joins the profiles of a job's ranks into one. Any thread, no GIL.
 *
 * Counts and times, wall_ns among them, are summed, so that a share is still a share; the other
 * figures combine by their rules in figure_table.h. Each line, function and layer also gets its
 * spread, in which a rank that lacks the row counts as 0. A step lasts as long as on its slowest
 * rank. A worker process keeps its own call paths. The timelines stay in `per_rank`, which holds a
 * copy of each profile, in order of rank. Time and memory are linear in the rows given. */
#ifndef NBP_TRACER_PROFILE_MERGE_H
#define NBP_TRACER_PROFILE_MERGE_H

#include "tracer/profile/profile.h"

/* A profile that is itself merged gives its ranks. One that recorded nothing is left out. */
nbp_profile *nbp_profile_merge(const nbp_profile *const *profiles, size_t count, nbp_error *error);

/* Adds up runs that one process made one after another, such as a notebook's cells. The result has
 * no ranks and no spreads, and one timeline. */
nbp_profile *nbp_profile_join(const nbp_profile *const *profiles, size_t count, nbp_error *error);

#endif
