/* Makes a profile, and adds to it. rows.h has its data. One thread at a time; no GIL. */
#ifndef NBP_TRACER_PROFILE_PROFILE_H
#define NBP_TRACER_PROFILE_PROFILE_H

#include <string.h>

#include "base/error.h"
#include "tracer/profile/rows.h"

nbp_profile *nbp_profile_new(nbp_error *error);
void nbp_profile_destroy(nbp_profile **profile);

/* The profile's own copy of `string`; equal strings share one. NULL stays NULL. */
const char *nbp_profile_keep(nbp_profile *profile, const char *string);

/* Adds a sentence, unless it is there already. */
void nbp_profile_note(nbp_profile *profile, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Whether this is the row of the profiled cell's or script's top level. */
bool nbp_is_top_level(const nbp_function_row *row);

/* The name of the function that stands between a Python call and the stacks of the threads that
 * worked for it. Their time is not part of that call's total. */
#define NBP_LIBRARY_THREADS "<library threads>"

/* The file of the profiled cell or script, or NULL. */
const char *nbp_profile_file(const nbp_profile *profile);

/* Renames the top level's row and its events from "<cell>" to "<script>". */
void nbp_profile_mark_as_script(nbp_profile *profile);

/* The n of In[n], from any row of `file`. NBP_NONE for a file that is no cell. */
int64_t nbp_profile_cell_of(const nbp_profile *profile, const char *file);

/* Adds to `output_ns` and to `moments` the time to show the value of the expression on `line`.
 * `file` is NULL for the time to draw figures. */
void nbp_profile_add_output(nbp_profile *profile, int64_t ns, const char *file, int64_t line,
                            const char *source);

static inline bool nbp_is_output(const nbp_moment_row *moment) {
    return moment->cause && strcmp(moment->cause, "output") == 0;
}

/* `output_ns` if that is over 20 ms and over 1% of `wall_ns`, and otherwise 0. Reports count only
 * this, so one that was shown before the outputs seldom needs an update. */
int64_t nbp_notable_output_ns(const nbp_profile *profile);

/* Appends a row with every figure NBP_NONE and every string NULL, as in
 * `nbp_profile_add(profile, lines)`. Returns NULL when memory runs out. */
#define nbp_profile_add(profile, table)                                                            \
    ((__typeof__((profile)->table.items))nbp_profile_add_at(profile, offsetof(nbp_profile, table)))
void *nbp_profile_add_at(nbp_profile *profile, size_t table_offset);

#endif
