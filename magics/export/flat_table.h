/* One table of a profile as rows and columns, the same for a CSV file and a DataFrame. No GIL. */
#ifndef NBP_MAGICS_EXPORT_FLAT_TABLE_H
#define NBP_MAGICS_EXPORT_FLAT_TABLE_H

#include "tracer/profile/profile.h"
#include "tracer/profile/schema.h"

typedef struct {
    const char *name;
    const nbp_field *field; /* NULL for a layer's depth */
    const nbp_field *link;  /* if not NULL, `field` is of the row that this one points at */
    bool is_text;
} nbp_flat_table_column;

typedef struct {
    const nbp_profile *profile;
    const nbp_table *table;
    size_t row_count;
    NBP_ARRAY(nbp_flat_table_column) columns;
} nbp_flat_table;

/* `view` names a table. It borrows the profile. Close it, unless this fails. */
bool nbp_flat_table_open(nbp_flat_table *flat, const nbp_profile *profile, const char *view,
                         nbp_error *error);
void nbp_flat_table_close(nbp_flat_table *flat);

/* NULL, or NBP_NONE, for an empty cell. */
const char *nbp_flat_table_text(const nbp_flat_table *flat, size_t row, size_t column);
int64_t nbp_flat_table_number(const nbp_flat_table *flat, size_t row, size_t column);

#endif
