/* A row's time, divided by cause: the slices of its bar, and a word or two for them.
 * Any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FORMAT_SLICES_H
#define NBP_MAGICS_REPORT_FORMAT_SLICES_H

#include "magics/report/format/units.h"
#include "tracer/profile/figures.h"

typedef enum {
    NBP_SLICE_CPU,
    NBP_SLICE_GC,
    NBP_SLICE_IMPORT,
    NBP_SLICE_COMPILE,
    NBP_SLICE_LOOP_BLOCKED,
    NBP_SLICE_GIL,
    NBP_SLICE_NO_CORE,
    NBP_SLICE_BLOCKED,
    NBP_SLICE_WORKERS,
    NBP_SLICE_DEVICE,
    NBP_SLICE_AWAIT,
    NBP_SLICE_OUTPUT,
    NBP_SLICE_UNKNOWN,
    NBP_SLICE_COUNT,
} nbp_slice_id;

typedef struct {
    const char *cause; /* its name in `moments`; report.css has a class "is-CAUSE" for each */
    const char *word, *meaning;
} nbp_slice;

extern const nbp_slice nbp_slice_table[NBP_SLICE_COUNT];

typedef struct {
    int64_t ns[NBP_SLICE_COUNT];
    double cores; /* that the process used meanwhile; 0 where that is not known */
} nbp_slices;

/* NBP_SLICE_UNKNOWN for a cause that is not in the table, as from a later release. */
nbp_slice_id nbp_slice_named(const char *cause);

int64_t nbp_slices_sum(const nbp_slices *slices);

/* Adds `more`, scaled to come to `ns`. */
void nbp_slices_add(nbp_slices *sum, const nbp_slices *more, int64_t ns);

/* Divides a row's self time by its figures. */
nbp_slices nbp_slices_of(const nbp_figures *figures);

/* Slices that were summed from moments lack what only a row's figures tell: the cores used, and the
 * waits for a device and for a core. */
void nbp_slices_refine(nbp_slices *slices, const nbp_figures *figures);

/* Such as "CPU + GC" or "blocked, 3.9 cores". Empty where most of the time has no known cause. */
nbp_formatted nbp_slices_in_words(nbp_slices slices);

#endif
