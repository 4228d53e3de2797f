#include "tracer/profile/check.h"

#include <stdlib.h>

/* Nine years of nanoseconds. Up to 32 such figures can be added without overflow. */
#define MOST_FIGURE (INT64_C(1) << 58)
#define MOST_COLUMN (MOST_FIGURE * 8)

/* NULL if the field is sound. */
static const char *fault_of(const nbp_field *field, const void *row) {
    bool is_required = (field->role == NBP_FIELD_KEY && !field->is_optional);
    if (field->is_string) {
        return field->is_optional || *nbp_field_string(field, row) ? NULL : "is missing";
    }
    int64_t number = *nbp_field_number(field, row);
    if (number == NBP_NONE) {
        return is_required ? "is missing" : NULL;
    }
    int64_t least = field->role == NBP_FIELD_INSTANT ? -MOST_FIGURE : 0;
    return number < least || number > MOST_FIGURE ? "is out of range" : NULL;
}

static bool fail_row(const nbp_table *table, size_t at, const nbp_field *field, const char *fault,
                     nbp_error *error) {
    return nbp_fail(error, NBP_ERROR_VALUE, "it is damaged: %s[%zu].%s %s", table->name, at,
                    field->name, fault);
}

bool nbp_row_check(const nbp_table *table, const void *row, size_t at, nbp_error *error) {
    for (const nbp_field *field = table->fields; field->name; field++) {
        const char *fault = fault_of(field, row);
        if (fault) {
            return fail_row(table, at, field, fault, error);
        }
    }
    return true;
}

static bool check_depth(const nbp_profile *profile, const nbp_table *table, const nbp_field *parent,
                        nbp_error *error) {
    size_t count = nbp_table_rows(table, profile)->count;
    int *depths = calloc(count + 1, sizeof *depths);
    bool sound = depths || nbp_fail_memory(error);
    for (size_t at = 0; sound && at < count; at++) {
        int64_t above = *nbp_field_number(parent, nbp_table_row(table, profile, at));
        depths[at] = above == NBP_NONE ? 1 : depths[above] + 1;
        sound =
            depths[at] <= NBP_MOST_LAYER_DEPTH ||
            nbp_fail(error, NBP_ERROR_VALUE, "its %s are nested deeper than the limit of %d levels",
                     table->name, NBP_MOST_LAYER_DEPTH);
    }
    free(depths);
    return sound;
}

static bool check_column(const nbp_profile *profile, const nbp_table *table, const nbp_field *field,
                         nbp_error *error) {
    const nbp_table *linked = field->link ? nbp_table_named(field->link) : NULL;
    int64_t sum = 0;
    for (size_t at = 0; at < nbp_table_rows(table, profile)->count; at++) {
        int64_t number = *nbp_field_number(field, nbp_table_row(table, profile, at));
        size_t end = !linked ? 0 : linked == table ? at : nbp_table_rows(linked, profile)->count;
        if (linked && number >= (int64_t)end) {
            return fail_row(table, at, field, "points at no earlier row", error);
        }
        if (field->role != NBP_FIELD_INSTANT && (sum += number) > MOST_COLUMN) {
            return fail_row(table, at, field, "is out of range", error);
        }
    }
    bool is_layer_tree = linked == table && table == nbp_table_named("layers");
    return !is_layer_tree || check_depth(profile, table, field, error);
}

bool nbp_profile_check(const nbp_profile *profile, nbp_error *error) {
    for (const nbp_field *field = nbp_profile_fields; field->name; field++) {
        const char *fault = fault_of(field, profile);
        if (field->offset == offsetof(nbp_profile, start_unix_ns)) {
            bool is_date = profile->start_unix_ns >= NBP_NONE &&
                           profile->start_unix_ns <= INT64_MAX - 4 * MOST_FIGURE;
            fault = is_date ? NULL : "is out of range";
        } else if (field->offset == offsetof(nbp_profile, views) && profile->views == MOST_FIGURE) {
            fault = "is out of range"; /* a merge would add other bits to it */
        }
        if (fault) {
            return nbp_fail(error, NBP_ERROR_VALUE, "it is not a whole nbprof profile: %s %s",
                            field->name, fault);
        }
    }
    for (const nbp_table *table = nbp_profile_tables; table->name; table++) {
        for (const nbp_field *field = table->fields; field->name; field++) {
            if (!field->is_string && !check_column(profile, table, field, error)) {
                return false;
            }
        }
    }
    return true;
}

static bool fail_sum(const nbp_field *field, nbp_error *error) {
    return nbp_fail(error, NBP_ERROR_VALUE,
                    "these profiles add up to more %s than one profile can hold", field->name);
}

bool nbp_sums_check(const nbp_profile *profile, nbp_error *error) {
    for (const nbp_field *field = nbp_profile_fields; field->name; field++) {
        if (field->role == NBP_FIELD_SUM && *nbp_field_number(field, profile) > MOST_FIGURE) {
            return fail_sum(field, error);
        }
    }
    for (const nbp_table *table = nbp_profile_tables; table->name; table++) {
        for (const nbp_field *field = table->fields; field->name; field++) {
            size_t count = field->is_string ? 0 : nbp_table_rows(table, profile)->count;
            int64_t sum = 0;
            for (size_t at = 0; at < count; at++) {
                int64_t number = *nbp_field_number(field, nbp_table_row(table, profile, at));
                if (number > MOST_FIGURE || number < -MOST_FIGURE ||
                    (field->role != NBP_FIELD_INSTANT && (sum += number) > MOST_COLUMN)) {
                    return fail_sum(field, error);
                }
            }
        }
    }
    return true;
}
