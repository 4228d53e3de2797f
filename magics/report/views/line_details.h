/* What each line called and launched: the rows that a line opens to. One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_VIEWS_LINE_DETAILS_H
#define NBP_MAGICS_REPORT_VIEWS_LINE_DETAILS_H

#include "magics/report/writers/sheet.h"

typedef struct {
    int64_t line_row;
    const nbp_function_row *callee; /* one of these two is NULL */
    const nbp_device_op_row *launch;
    int64_t count, total_ns, device_ns;
} nbp_line_detail;

typedef struct {
    NBP_ARRAY(nbp_line_detail) all; /* by line, the longest first */
    nbp_map first_of_line;          /* from an index in `lines` to 1 + an index in `all` */
    const char *home;
} nbp_line_details;

/* `details` starts zeroed. Returns false when memory runs out. */
bool nbp_line_details_gather(nbp_line_details *details, const nbp_profile *profile);
void nbp_line_details_free(nbp_line_details *details);

/* Appends a line's details under the sheet's last row, with their host time in `column`. */
void nbp_line_details_add(const nbp_line_details *details, size_t line_row, nbp_column_id column,
                          nbp_sheet *sheet);

#endif
