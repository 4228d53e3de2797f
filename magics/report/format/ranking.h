/* Puts rows in order without moving them. Any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FORMAT_RANKING_H
#define NBP_MAGICS_REPORT_FORMAT_RANKING_H

#include "magics/report/report.h"

typedef struct {
    int64_t key;
    const char *name; /* may be NULL */
    size_t index;     /* of the row */
} nbp_ranked;

/* The greatest key first; then by name, and then as they stood. */
void nbp_rank(nbp_ranked *items, size_t count);

/* NBP_FIGURE_NONE for the orders by calls and by name. */
nbp_figure_id nbp_order_figure(nbp_report_order order);

/* The key by which `order` ranks a line or a function. */
int64_t nbp_order_key(nbp_report_order order, const nbp_figures *figures, int64_t count);

#endif
