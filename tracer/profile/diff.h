/* What changed between two profiles, as plain data. One thread at a time; no GIL. */
#ifndef NBP_TRACER_PROFILE_DIFF_H
#define NBP_TRACER_PROFILE_DIFF_H

#include "tracer/profile/diff_items.h"

enum {
    NBP_USUAL_NOISE_PERCENT = 10,
    NBP_NOISE_FLOOR_NS = 1000000,     /* one turn of the scheduler makes this much difference */
    NBP_NOISE_FLOOR_BYTES = 64 << 10, /* a few samples of small blocks */
};

typedef enum {
    NBP_SAME,   /* within noise, or not measured */
    NBP_FASTER, /* of a figure that is no duration: less */
    NBP_SLOWER,
    NBP_NEW,
    NBP_GONE,
} nbp_verdict;

typedef struct {
    int64_t before, after; /* NBP_NONE where the row is missing */
    nbp_verdict verdict;
    bool is_beyond_noise; /* a new or gone row may be too small to matter */
} nbp_change;

typedef struct {
    const char *name;     /* a line's source, a layer's path, or the row's name */
    const char *file;     /* may be NULL */
    const char *replaced; /* set by a report: the source that this line was edited from */
    int64_t cell, before_line, after_line, before_count, after_count;
    bool is_own;
    nbp_change host, device;
    nbp_change figures[NBP_FIGURE_COUNT]; /* of a line or a function */
} nbp_diff_row;

extern const char *const nbp_diff_table_names[NBP_DIFF_TABLE_COUNT];

typedef struct {
    const nbp_profile *before, *after; /* borrowed: the rows point into them */
    double noise_percent;
    nbp_change whole;   /* docs/reports.md says what it covers */
    nbp_change peak;    /* of memory */
    int64_t lone_views; /* the nbp_view bits that only one of the two recorded; not compared */
    /* Rows stand in the order of `after`, and one that is gone follows its old neighbour. */
    NBP_ARRAY(nbp_diff_row) tables[NBP_DIFF_TABLE_COUNT];
} nbp_diff;

/* Fills `diff`, which must be freed even when this fails. */
bool nbp_diff_profiles(nbp_diff *diff, const nbp_profile *before, const nbp_profile *after,
                       double noise_percent, nbp_error *error);
void nbp_diff_free(nbp_diff *diff);

/* One row for a line that is gone and the new line that replaced it. */
nbp_diff_row nbp_diff_join(const nbp_diff *diff, const nbp_diff_row *gone,
                           const nbp_diff_row *added);

/* How far apart two values of one row may be, and still count as the same. */
double nbp_diff_noise(const nbp_diff *diff, nbp_figure_unit unit, int64_t before, int64_t after);

#endif
