/* A cell without a magic, whose code objects the recording never gets. The sampler knows it by its
 * file name alone, so that starting the cell costs nothing. Any thread, no GIL, and no malloc. */
#ifndef NBP_TRACER_TEXTS_RUNNING_CELL_H
#define NBP_TRACER_TEXTS_RUNNING_CELL_H

#include "tracer/texts/text_lines.h"

/* Its lines are the recording's first rows. */
typedef struct {
    nbp_text_lines text;
    /* Under %%time, which compiles the body under a name of its own: the lines above that body.
     * Otherwise 0. */
    int32_t timed_lines_above;
} nbp_running_cell;

typedef enum {
    NBP_NOT_IN_CELL,
    NBP_IN_CELL,
    NBP_IN_TIMED_BODY,
} nbp_cell_part;

/* `cell` may be NULL. */
nbp_cell_part nbp_cell_part_of(const nbp_running_cell *cell, const char *file,
                               const char *qualified_name, int32_t first_line);

/* The row of the line that Python numbers `line`, or -1. */
int64_t nbp_running_cell_row(const nbp_running_cell *cell, nbp_cell_part part, int64_t line);

#endif
