/* Puts the figures of a line or a function in a sheet's row. One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_VIEWS_ROW_FIGURES_H
#define NBP_MAGICS_REPORT_VIEWS_ROW_FIGURES_H

#include "magics/report/views/totals.h"
#include "magics/report/writers/writer.h"

/* Fills the figures' columns and the row's tone. `nbp_fill_share` must follow. */
void nbp_fill_figures(nbp_row *row, const nbp_totals *totals, const nbp_figures *figures);
void nbp_fill_spread(nbp_row *row, const nbp_spread *ranks);

/* Gives the row a share and a bar for `ns`, which `slices` divide, and the words for them. */
void nbp_fill_share(nbp_row *row, const nbp_sheet *sheet, int64_t ns, const nbp_slices *slices);

void nbp_say_shares_are_summed(nbp_writer *writer, int64_t whole_ns);

/* Appends a row for the result and one for the figures, if they took time, which stands in
 * `column`. */
void nbp_add_output_rows(nbp_sheet *sheet, const nbp_totals *totals, nbp_column_id column);

#endif
