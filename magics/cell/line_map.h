/* Which typed line each line of a cell's Python came from. Any thread, no GIL.
 *
 * IPython drops the blank lines at the top of a cell, and joins a `!` or `%` line that ends in a
 * backslash with the next. So for a blank line, a `!ls` continued once, and `n = 1`, it makes two
 * lines of Python, which come from lines 2 and 4. Lines are given with their ends. */
#ifndef NBP_MAGICS_CELL_LINE_MAP_H
#define NBP_MAGICS_CELL_LINE_MAP_H

#include "magics/cell/span.h"

/* Starts the Python of a profiled cell, whose lines are all where they were typed. A user who
 * comments a magic out writes something else. */
#define NBP_CELL_MARKER "#nbprof"

/* Fills `numbers`, which has room for each line of `python`. They count from 1. */
void nbp_line_map_numbers(const nbp_spans *python, const nbp_spans *typed, size_t *numbers);

/* Appends `python` with a blank line for each line that was joined, so that every statement is on
 * its typed line again. No blank lines may have been dropped from its top. */
void nbp_line_map_align(const nbp_spans *python, const nbp_spans *typed, nbp_text *out);

#endif
