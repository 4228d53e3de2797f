/* The names and offsets of a profile's tables and fields, for code that treats them all alike.
 *
 * Constant data: any thread, no GIL. */
#ifndef NBP_TRACER_PROFILE_SCHEMA_H
#define NBP_TRACER_PROFILE_SCHEMA_H

#include "tracer/profile/rows.h"

/* What becomes of a field when the rows of several ranks are merged. */
typedef enum {
    NBP_FIELD_KEY, /* rows that agree in all of these are one row */
    NBP_FIELD_SUM,
    NBP_FIELD_MAXIMUM,
    NBP_FIELD_INSTANT, /* the earliest; may be negative */
    NBP_FIELD_ERROR,   /* adds in quadrature */
    NBP_FIELD_LIST,    /* a string of distinct lines */
    NBP_FIELD_SPREAD,  /* part of the row's nbp_spread */
} nbp_field_role;

typedef struct {
    const char *name; /* NULL ends a list of fields */
    size_t offset;
    const char *link; /* for an index, the table that it points into */
    nbp_field_role role;
    bool is_string;   /* otherwise an int64_t */
    bool is_optional; /* a key that may be NULL or NBP_NONE */
} nbp_field;

typedef struct {
    const char *name; /* NULL ends the list of tables */
    size_t offset;    /* of its array in nbp_profile */
    size_t row_bytes;
    const nbp_field *fields;
    bool is_optional; /* a file leaves it out when it is empty */
} nbp_table;

/* The figures of nbp_profile itself. */
extern const nbp_field nbp_profile_fields[];
/* A table stands after the others that it links to. */
extern const nbp_table nbp_profile_tables[];

/* Both return NULL for an unknown name. */
const nbp_table *nbp_table_named(const char *name);
const nbp_field *nbp_field_named(const nbp_field *fields, const char *name);

static inline nbp_array *nbp_table_rows(const nbp_table *table, const nbp_profile *profile) {
    return (nbp_array *)((const char *)profile + table->offset);
}

static inline void *nbp_table_row(const nbp_table *table, const nbp_profile *profile, size_t at) {
    return (char *)nbp_table_rows(table, profile)->items + at * table->row_bytes;
}

static inline int64_t *nbp_field_number(const nbp_field *field, const void *row) {
    return (int64_t *)((const char *)row + field->offset);
}

static inline const char **nbp_field_string(const nbp_field *field, const void *row) {
    return (const char **)((const char *)row + field->offset);
}

#endif
