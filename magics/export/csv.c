/* One table as CSV (RFC 4180), in UTF-8. A figure that was not measured is an empty cell. */
#include "magics/export/formats.h"

#include "base/json_write.h"
#include "base/utf8.h"
#include "magics/export/flat_table.h"

#include <string.h>

/* Some spreadsheets trim a cell before they look at it. */
static bool could_be_formula(const char *text) {
    char first = text[strspn(text, " \t\r\n\f\v")];
    return *text == '\t' || *text == '\r' || (first && strchr("=+-@", first));
}

/* Always in quotes, so that a reader set to another separator cannot start a cell inside it. */
static void add_text(nbp_text *out, const char *text) {
    nbp_text valid = {0};
    nbp_text_add_utf8(&valid, text);
    nbp_text_add(out, could_be_formula(text) ? "\"'" : "\"");
    for (const char *at = nbp_text_string(&valid); *at; at++) {
        nbp_text_append(out, at, 1);
        if (*at == '"') {
            nbp_text_append(out, at, 1);
        }
    }
    nbp_text_add(out, "\"");
    out->failed |= valid.failed;
    nbp_text_free(&valid);
}

static void add_cell(nbp_text *out, const nbp_flat_table *flat, size_t row, size_t column) {
    if (flat->columns.items[column].is_text) {
        const char *text = nbp_flat_table_text(flat, row, column);
        if (text) {
            add_text(out, text);
        }
    } else {
        int64_t number = nbp_flat_table_number(flat, row, column);
        if (number != NBP_NONE) {
            nbp_json_add_integer(out, number);
        }
    }
}

bool nbp_export_csv(const nbp_profile *profile, const char *view, nbp_text *out, nbp_error *error) {
    nbp_flat_table flat;
    if (!nbp_flat_table_open(&flat, profile, view, error)) {
        return false;
    }
    for (size_t column = 0; column < flat.columns.count; column++) {
        nbp_text_format(out, "%s%s", column ? "," : "", flat.columns.items[column].name);
    }
    nbp_text_add(out, "\r\n");
    for (size_t row = 0; row < flat.row_count; row++) {
        for (size_t column = 0; column < flat.columns.count; column++) {
            nbp_text_add(out, column ? "," : "");
            add_cell(out, &flat, row, column);
        }
        nbp_text_add(out, "\r\n");
    }
    nbp_flat_table_close(&flat);
    return true;
}
