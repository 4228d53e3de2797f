/* Every column of figures that a report can have, in the order that they stand in. Those of
 * figure_table.h take their title, unit and help from there.
 *
 * Constant data: any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FORMAT_COLUMNS_H
#define NBP_MAGICS_REPORT_FORMAT_COLUMNS_H

#include "tracer/profile/figures.h"

typedef enum {
    NBP_COLUMN_LINE,
    NBP_COLUMN_STEP,
    NBP_COLUMN_RANK,
    NBP_COLUMN_PID,
    NBP_COLUMN_BUSY,
    NBP_COLUMN_PROCESS_TIME,
    NBP_COLUMN_PEAK_RESIDENT,
    NBP_COLUMN_HITS,
    NBP_COLUMN_CALLS,
    NBP_COLUMN_RUNS,
    NBP_COLUMN_PER_HIT,
    NBP_COLUMN_EACH,
    NBP_COLUMN_TOTAL,
    NBP_COLUMN_SELF,
    NBP_COLUMN_TIME,
    NBP_COLUMN_IDLE,
    NBP_COLUMN_ERROR,
    NBP_COLUMN_HOST,
    NBP_COLUMN_BACKWARD,
    NBP_COLUMN_LAYER_DEVICE,
    NBP_COLUMN_BACKWARD_DEVICE,
    NBP_COLUMN_SHARE,
    NBP_COLUMN_BAR,
    NBP_COLUMN_WHY,
    NBP_COLUMN_WORKER,
    NBP_COLUMN_AWAIT,
    NBP_COLUMN_WAIT,
    NBP_COLUMN_DEVICE,
    NBP_COLUMN_DEVICE_BAR,
    NBP_COLUMN_PEAK,
    NBP_COLUMN_RETAINED,
    NBP_COLUMN_ALLOCATED,
    NBP_COLUMN_DEVICE_PEAK,
    NBP_COLUMN_DEVICE_RETAINED,
    NBP_COLUMN_PYTHON_CPU,
    NBP_COLUMN_NATIVE_CPU,
    NBP_COLUMN_THREADS_CPU,
    NBP_COLUMN_GPU_CALLS,
    NBP_COLUMN_GPU_TIME,
    NBP_COLUMN_CPU_CALLS,
    NBP_COLUMN_CPU_TIME,
    NBP_COLUMN_ON_GPU,
    NBP_COLUMN_MIN,
    NBP_COLUMN_MEAN,
    NBP_COLUMN_MAX,
    NBP_COLUMN_RESIDENT_CHANGE,
    NBP_COLUMN_BEFORE,
    NBP_COLUMN_AFTER,
    NBP_COLUMN_DIFFERENCE,
    NBP_COLUMN_CHANGE,
    NBP_COLUMN_DEVICE_BEFORE,
    NBP_COLUMN_DEVICE_AFTER,
    NBP_COLUMN_DEVICE_CHANGE,
    NBP_COLUMN_FIGURE_BEFORE,
    NBP_COLUMN_FIGURE_AFTER,
    NBP_COLUMN_FIGURE_CHANGE,
    NBP_COLUMN_COUNT,
} nbp_column_id;

typedef enum {
    NBP_UNIT_INDEX,
    NBP_UNIT_COUNT,
    NBP_UNIT_TIME,
    NBP_UNIT_BYTES,
    NBP_UNIT_SIGNED_BYTES, /* shown from a megabyte on */
    NBP_UNIT_OF_SHEET,     /* that of the figure which the sheet compares */
    NBP_UNIT_ERROR,
    NBP_UNIT_SHARE, /* a time, shown as a share of the sheet's whole */
    NBP_UNIT_FRACTION,
    NBP_UNIT_HOST_BAR,
    NBP_UNIT_DEVICE_BAR,
    NBP_UNIT_WORDS,      /* for the row's slices, where the value is positive */
    NBP_UNIT_DIFFERENCE, /* a time, with the sign of the row's change */
    NBP_UNIT_CHANGE,     /* a ratio of after to before, or one of the three below */
    NBP_UNIT_GROWTH,     /* the same, worded as more or less */
} nbp_column_unit;

enum {
    NBP_ONE = 1000000, /* fractions and ratios count millionths */
    NBP_CHANGE_NOISE = -2,
    NBP_CHANGE_NEW = -3,
    NBP_CHANGE_GONE = -4,
};

typedef struct {
    const char *title; /* empty for a bar */
    nbp_column_unit unit;
    int worth; /* a narrow terminal drops the least first */
    const char *help;
} nbp_column;

extern const nbp_column nbp_report_columns[NBP_COLUMN_COUNT];

/* NBP_COLUMN_COUNT for a figure without a column. */
nbp_column_id nbp_column_of(nbp_figure_id figure);

static inline bool nbp_is_words(nbp_column_id column) {
    return nbp_report_columns[column].unit == NBP_UNIT_WORDS;
}

static inline bool nbp_is_bar(nbp_column_id column) {
    nbp_column_unit unit = nbp_report_columns[column].unit;
    return unit == NBP_UNIT_HOST_BAR || unit == NBP_UNIT_DEVICE_BAR;
}

#endif
