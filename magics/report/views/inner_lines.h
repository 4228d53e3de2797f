/* The sampled lines of own code, as rows under the lines that called them. One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_VIEWS_INNER_LINES_H
#define NBP_MAGICS_REPORT_VIEWS_INNER_LINES_H

#include "magics/report/views/totals.h"
#include "magics/report/writers/writer.h"

/* Appends the hottest inner lines of `caller`, which may be NULL. Their time stands in `column`. */
void nbp_add_inner_lines(nbp_writer *writer, nbp_sheet *sheet, const nbp_totals *totals,
                         const nbp_elapsed_line *caller, nbp_column_id column);

/* Writes and frees a sheet of lines, and says so if its times in await must be sums. */
void nbp_write_line_sheet(nbp_writer *writer, nbp_sheet *sheet);

#endif
