#include "magics/export/flat_table.h"

#include <string.h>

static bool add_column(nbp_flat_table *flat, const nbp_field *field, const nbp_field *link) {
    nbp_flat_table_column *column = nbp_array_push(&flat->columns);
    if (column) {
        *column = (nbp_flat_table_column){field ? field->name : "depth", field, link,
                                          field && field->is_string};
    }
    return column != NULL;
}

/* An index means nothing outside the profile: a layer shows its depth, and an op its layer's path.
 */
bool nbp_flat_table_open(nbp_flat_table *flat, const nbp_profile *profile, const char *view,
                         nbp_error *error) {
    const nbp_table *table = nbp_table_named(view), *layers = nbp_table_named("layers");
    if (!table) {
        return nbp_fail(error, NBP_ERROR_VALUE, "a profile has no table '%s'", view);
    }
    *flat = (nbp_flat_table){
        .profile = profile, .table = table, .row_count = nbp_table_rows(table, profile)->count};
    bool ok = true;
    for (const nbp_field *field = table->fields; ok && field->name; field++) {
        bool is_shown = strcmp(field->name, "is_own") != 0 &&
                        (field->role != NBP_FIELD_SPREAD || profile->rank == NBP_NONE);
        if (field->link && table == layers) {
            ok = add_column(flat, NULL, NULL);
        } else if (field->link && nbp_table_named(field->link) == layers) {
            ok = add_column(flat, nbp_field_named(layers->fields, "path"), field);
        } else if (is_shown) {
            ok = add_column(flat, field, NULL);
        }
    }
    if (!ok) {
        nbp_flat_table_close(flat);
    }
    return ok || nbp_fail_memory(error);
}

void nbp_flat_table_close(nbp_flat_table *flat) {
    nbp_array_free(&flat->columns);
}

const char *nbp_flat_table_text(const nbp_flat_table *flat, size_t row, size_t column) {
    const nbp_flat_table_column *own = &flat->columns.items[column];
    const void *source = nbp_table_row(flat->table, flat->profile, row);
    if (own->link) {
        source = &flat->profile->layers.items[*nbp_field_number(own->link, source)];
    }
    return *nbp_field_string(own->field, source);
}

int64_t nbp_flat_table_number(const nbp_flat_table *flat, size_t row, size_t column) {
    const nbp_field *field = flat->columns.items[column].field;
    if (field) {
        return *nbp_field_number(field, nbp_table_row(flat->table, flat->profile, row));
    }
    const nbp_layer_row *layers = flat->profile->layers.items;
    int64_t depth = 0;
    for (int64_t at = layers[row].parent; at != NBP_NONE; at = layers[at].parent) {
        depth++;
    }
    return depth;
}
