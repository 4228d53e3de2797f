/* Finds out which cell a text belongs to. Any thread, no GIL.
 *
 * A magic such as %%time or %%capture hands its body back to IPython, as if that were a new cell.
 * Its lines must keep the numbers that they have in the cell that the user typed. */
#ifndef NBP_MAGICS_CELL_STACKING_H
#define NBP_MAGICS_CELL_STACKING_H

#include "magics/cell/span.h"

/* How many lines of `cell` stand above the first line of `body` that is not blank. 0 unless `cell`
 * starts with a cell magic and ends in `body`, whose indentation IPython may have removed. */
size_t nbp_lines_above(nbp_span body, nbp_span cell);

/* The first line that is not blank, without its indentation, and cut to 200 characters. */
nbp_span nbp_first_line(nbp_span text);

/* Whether `text` is a profiled cell's Python, as %rerun takes it from the history. If so, appends
 * it with its comments turned into magics again. */
bool nbp_restore_magics(nbp_span text, nbp_text *out);

#endif
