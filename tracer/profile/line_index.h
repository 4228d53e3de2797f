/* Finds a profile's rows of lines by file and number. One thread at a time; no GIL. */
#ifndef NBP_TRACER_PROFILE_LINE_INDEX_H
#define NBP_TRACER_PROFILE_LINE_INDEX_H

#include "tracer/profile/rows.h"

/* A profile keeps one copy of each file's name, whose address thus stands for the file. */
static inline uint64_t nbp_line_key(const char *file, int64_t line) {
    return (uint64_t)(uintptr_t)file * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)line;
}

/* Fills `index`, from each row's key to 1 + its position. Returns false when memory runs out. */
bool nbp_index_lines(nbp_map *index, const nbp_line_row *rows, size_t count);

/* For each of the profile's frames, the position in `lines` of the innermost traced line on its
 * stack that no worker ran, or NBP_NONE. The caller frees the array. NULL when memory runs out. */
int64_t *nbp_traced_lines_of_frames(const nbp_profile *profile);

/* The traced row of a line, or NULL. The second falls back on its inner row. `file` is the
 * profile's own copy. */
const nbp_line_row *nbp_find_traced_line(const nbp_profile *profile, const char *file,
                                         int64_t line);
const nbp_line_row *nbp_find_line(const nbp_profile *profile, const char *file, int64_t line);

/* By file, then by number. */
void nbp_sort_inner_lines(nbp_profile *profile);

#endif
