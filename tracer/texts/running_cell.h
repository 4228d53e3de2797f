/* A cell without a magic, whose code objects the recording never gets. The sampler knows it by its
 * file name alone, so that starting the cell costs nothing. Any thread, no GIL, and no malloc. */
#ifndef NBP_TRACER_TEXTS_RUNNING_CELL_H
#define NBP_TRACER_TEXTS_RUNNING_CELL_H

#include "tracer/texts/text_lines.h"

enum {
    NBP_MOST_BODIES = 4
};

/* A part of the cell that a magic such as %%capture runs as a cell, under another file name. */
typedef struct {
    nbp_cell_text *text;       /* it numbers the lines as the whole cell does */
    int32_t timed_lines_above; /* if it starts with %%time: the cell's lines above what is timed */
} nbp_cell_body;

/* Filled in order while the cell runs, and read meanwhile. A zeroed one is empty. */
typedef struct {
    nbp_cell_body items[NBP_MOST_BODIES];
    _Atomic size_t count;
} nbp_cell_bodies;

/* Its lines are the recording's first rows. */
typedef struct {
    nbp_text_lines text;
    /* Under %%time, which compiles the body under a name of its own: the lines above that body.
     * Otherwise 0. */
    int32_t timed_lines_above;
    nbp_cell_bodies bodies;
} nbp_running_cell;

typedef enum {
    NBP_NOT_IN_CELL,
    NBP_IN_CELL,
    NBP_IN_TIMED_BODY,
    NBP_IN_BODY, /* plus its index */
    NBP_IN_LAST_BODY = NBP_IN_BODY + NBP_MOST_BODIES - 1,
} nbp_cell_part;

/* These two are for the cell's thread, and do use malloc. A body without room is left out. */
void nbp_cell_bodies_add(nbp_cell_bodies *bodies, const nbp_cell_text *text,
                         int32_t timed_lines_above);
void nbp_cell_bodies_free(nbp_cell_bodies *bodies);

/* `cell` may be NULL. */
nbp_cell_part nbp_cell_part_of(const nbp_running_cell *cell, const char *file,
                               const char *qualified_name, int32_t first_line);

/* The row of the line that Python numbers `line`, or -1. */
int64_t nbp_running_cell_row(const nbp_running_cell *cell, nbp_cell_part part, int64_t line);

#endif
