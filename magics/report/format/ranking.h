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

/* The key by which `order` ranks a line or a function. */
int64_t nbp_order_key(nbp_report_order order, const nbp_times *times, int64_t count);

#endif
