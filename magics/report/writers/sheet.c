#include "magics/report/writers/sheet.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "magics/report/format/glyphs.h"

enum {
    LABEL_COLUMNS = 400,
    SOURCE_COLUMNS = 2000,
    BAR_COLUMNS = 8,
};

static const char *keep(nbp_sheet *sheet, const char *string, size_t max_columns) {
    const char *kept = nbp_names_keep(&sheet->strings, nbp_show(string, max_columns).text);
    sheet->failed |= !kept;
    return kept ? kept : "";
}

const char *nbp_sheet_keep(nbp_sheet *sheet, const char *string) {
    return keep(sheet, string, LABEL_COLUMNS);
}

nbp_row *nbp_sheet_add(nbp_sheet *sheet, nbp_row_kind kind, const char *label) {
    nbp_row *row = nbp_array_push(&sheet->rows);
    if (!row) {
        sheet->failed = true;
        row = &sheet->spare;
    }
    *row = (nbp_row){.kind = kind, .aside = ""};
    row->label = keep(sheet, label, nbp_is_source(row) ? SOURCE_COLUMNS : LABEL_COLUMNS);
    for (nbp_column_id column = 0; column < NBP_COLUMN_COUNT; column++) {
        row->values[column] = NBP_NONE;
    }
    return row;
}

nbp_row *nbp_sheet_fold(nbp_sheet *sheet, size_t count, const char *noun) {
    char label[128];
    snprintf(label, sizeof label, NBP_ELLIPSIS " %s more %s%s", nbp_as_count((int64_t)count).text,
             noun, nbp_plural((int64_t)count));
    nbp_row *row = nbp_sheet_add(sheet, NBP_ROW_FOLD, label);
    row->is_closed = true;
    return row;
}

void nbp_sheet_add_details(nbp_sheet *sheet, const char *lines, size_t most, const char *prefix,
                           const char *noun) {
    nbp_row parent = sheet->failed ? sheet->spare : sheet->rows.items[sheet->rows.count - 1];
    size_t first = sheet->rows.count, count = 0;
    for (const char *line = lines; line && *line; count++) {
        size_t size = strcspn(line, "\n");
        if (count < most) {
            nbp_shown label;
            snprintf(label.text, sizeof label.text, "%s%.*s", prefix, (int)size, line);
            nbp_sheet_add(sheet, NBP_ROW_DETAIL, label.text);
        }
        line += size + (line[size] != '\0');
    }
    if (count > most) {
        nbp_sheet_fold(sheet, count - most, noun);
    }
    for (size_t at = first; at < sheet->rows.count; at++) {
        sheet->rows.items[at].depth = parent.depth + 1;
        sheet->rows.items[at].indent = parent.indent + 2;
        sheet->rows.items[at].is_extra = parent.is_extra;
    }
}

void nbp_sheet_free(nbp_sheet *sheet) {
    nbp_array_free(&sheet->rows);
    nbp_names_free(&sheet->strings);
}

/* Nothing is shown for no time or no calls, so that the eye finds the rest. */
static bool is_blank(int64_t value, nbp_column_id column) {
    switch (nbp_report_columns[column].unit) {
    case NBP_UNIT_INDEX:
    case NBP_UNIT_FRACTION:
        return value < 0;
    case NBP_UNIT_SIGNED_BYTES:
        return llabs(value) < 1000000;
    case NBP_UNIT_CHANGE:
    case NBP_UNIT_GROWTH:
        return value == NBP_NONE || value == NBP_CHANGE_NOISE;
    default:
        return value <= 0;
    }
}

nbp_layout nbp_sheet_layout(const nbp_sheet *sheet, bool with_extras) {
    /* A row with next to nothing must not get a full bar for being the greatest. */
    nbp_layout layout = {.longest_bar = sheet->whole_ns / 10};
    for (size_t at = 0; at < sheet->rows.count; at++) {
        const nbp_row *row = &sheet->rows.items[at];
        for (nbp_column_id column = 0; column < NBP_COLUMN_COUNT; column++) {
            int64_t value = row->values[column];
            layout.has[column] |= (with_extras || !row->is_extra) && !is_blank(value, column);
            if (nbp_is_bar(column) && value > layout.longest_bar) {
                layout.longest_bar = value;
            }
        }
    }
    return layout;
}

static nbp_formatted bar(double fraction) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    static const char full[] = "████████";
    _Static_assert(sizeof full - 1 == BAR_COLUMNS * (sizeof "█" - 1), "a block for each column");
    size_t length = (size_t)lround(fraction * BAR_COLUMNS * 8);
    nbp_formatted figure;
    snprintf(figure.text, sizeof figure.text, "%.*s%s", (int)(length / 8 * (sizeof "█" - 1)), full,
             eighths[length % 8]);
    return figure;
}

/* A change to nothing, or from nothing, has no ratio. */
static nbp_formatted change(int64_t value, nbp_formatted (*as_ratio)(double ratio),
                            nbp_formatted to_nothing, nbp_formatted from_nothing) {
    return value == NBP_CHANGE_NEW    ? (nbp_formatted){"new"}
           : value == NBP_CHANGE_GONE ? (nbp_formatted){"gone"}
           : value == 0               ? to_nothing
           : value == INT64_MAX       ? from_nothing
                                      : as_ratio((double)value / NBP_ONE);
}

nbp_formatted nbp_sheet_cell(const nbp_sheet *sheet, const nbp_layout *layout, const nbp_row *row,
                             nbp_column_id column) {
    int64_t value = row->values[column];
    nbp_formatted figure = {0};
    if (is_blank(value, column)) {
        return figure;
    }
    switch (nbp_report_columns[column].unit) {
    case NBP_UNIT_INDEX:
        snprintf(figure.text, sizeof figure.text, "%" PRId64, value);
        return figure;
    case NBP_UNIT_ERROR:
        snprintf(figure.text, sizeof figure.text, "±%.30s", nbp_as_time(value).text);
        return figure;
    case NBP_UNIT_DIFFERENCE:
        snprintf(figure.text, sizeof figure.text, "%c%.30s",
                 nbp_sheet_trend(row, column) < 0 ? '-' : '+', nbp_as_time(value).text);
        return figure;
    case NBP_UNIT_SIGNED_BYTES:
        snprintf(figure.text, sizeof figure.text, "%c%.30s", value < 0 ? '-' : '+',
                 nbp_as_bytes(llabs(value)).text);
        return figure;
    case NBP_UNIT_WORDS:
        return nbp_slices_in_words(row->slices);
    case NBP_UNIT_COUNT:
        return nbp_as_count(value);
    case NBP_UNIT_TIME:
        return nbp_as_time(value);
    case NBP_UNIT_BYTES:
        return nbp_as_bytes(value);
    case NBP_UNIT_OF_SHEET:
        return sheet->unit == NBP_IN_NS      ? nbp_as_time(value)
               : sheet->unit == NBP_IN_BYTES ? nbp_as_bytes(value)
                                             : nbp_as_count(value);
    case NBP_UNIT_SHARE:
        return nbp_as_share(value, sheet->whole_ns);
    case NBP_UNIT_FRACTION:
        return nbp_as_share(value, NBP_ONE);
    case NBP_UNIT_CHANGE:
        return change(value, nbp_as_change, (nbp_formatted){"faster"}, (nbp_formatted){"slower"});
    case NBP_UNIT_GROWTH:
        return change(value, nbp_as_growth, (nbp_formatted){"less"}, (nbp_formatted){"more"});
    default:
        return bar((double)value / (double)layout->longest_bar);
    }
}

int nbp_sheet_trend(const nbp_row *row, nbp_column_id column) {
    int64_t value = row->values[column];
    nbp_column_unit unit = nbp_report_columns[column].unit;
    if (unit == NBP_UNIT_DIFFERENCE && value > 0) {
        return row->values[NBP_COLUMN_AFTER] < row->values[NBP_COLUMN_BEFORE] ? -1 : 1;
    }
    if (column == NBP_COLUMN_CHANGE) {
        return 0; /* the eye should go to the difference in time beside it */
    }
    if ((unit != NBP_UNIT_CHANGE && unit != NBP_UNIT_GROWTH) || value < 0) {
        return 0;
    }
    return value < NBP_ONE ? -1 : 1;
}
