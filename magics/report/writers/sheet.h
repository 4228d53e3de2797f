/* One table of a report, before it is written as text or as HTML.
 *
 * A row has a figure for any of the columns, then a label. A column in which no row has anything
 * to show is left out, which is how device columns come and go. One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_WRITERS_SHEET_H
#define NBP_MAGICS_REPORT_WRITERS_SHEET_H

#include "magics/report/format/columns.h"
#include "magics/report/format/slices.h"
#include "tracer/profile/profile.h"

typedef enum {
    NBP_ROW_NAME,
    NBP_ROW_SOURCE,  /* the label is a line of Python */
    NBP_ROW_INNER,   /* a line of Python that ran under the one above */
    NBP_ROW_DETAIL,  /* a lesser row, under the one that it explains */
    NBP_ROW_REMARK,  /* a sentence about the row above, with no figures; it is wrapped, never cut */
    NBP_ROW_FOLD,    /* stands for rows that are not shown; those that follow it deeper are they */
    NBP_ROW_HEADING, /* a label and its aside alone, which start a group */
} nbp_row_kind;

typedef enum {
    NBP_TONE_PLAIN,
    NBP_TONE_HOT,
    NBP_TONE_COLD,
    NBP_TONE_GONE,
} nbp_tone;

typedef struct {
    nbp_row_kind kind;
    nbp_tone tone;
    size_t depth;   /* the rows that follow at a greater depth are its children */
    size_t indent;  /* the columns before its label */
    bool is_closed; /* in HTML, its children start hidden */
    bool is_extra;  /* text leaves it out */
    int64_t values[NBP_COLUMN_COUNT];
    nbp_slices slices; /* of its bar; all 0 for a plain one */
    const char *label, *aside;
    const char *tokens; /* a kind for each byte of the label, or NULL: see tokens.h */
} nbp_row;

#define NBP_INNER_MARK "↳ " /* stands before the label of an inner line */

static inline bool nbp_is_source(const nbp_row *row) {
    return row->kind == NBP_ROW_SOURCE || row->kind == NBP_ROW_INNER;
}

typedef struct {
    const char *title;       /* a sentence, or NULL */
    const char *label_title; /* the heading of the labels' column */
    int64_t whole_ns;
    nbp_figure_unit unit; /* of the columns that have NBP_UNIT_OF_SHEET */
    bool is_sortable;
    nbp_column_id sorted_by; /* NBP_COLUMN_COUNT for the label */
    NBP_ARRAY(nbp_row) rows;
    nbp_names strings;
    nbp_row spare; /* takes the writes to a row that could not be made */
    bool failed;
} nbp_sheet;

/* Appends a row whose values are all NBP_NONE. It moves with the next one. Never NULL: running out
 * of memory sets `failed`. The label is the user's text, and is made safe to show. */
nbp_row *nbp_sheet_add(nbp_sheet *sheet, nbp_row_kind kind, const char *label);

/* Appends a closed fold, labelled as in "12 more functions". */
nbp_row *nbp_sheet_fold(nbp_sheet *sheet, size_t count, const char *noun);

/* Appends the first `most` of `lines`, which may be NULL, as details under the last row. */
void nbp_sheet_add_details(nbp_sheet *sheet, const char *lines, size_t most, const char *prefix,
                           const char *noun);

/* A copy of `string` that is safe to show and lives as long as the sheet. */
const char *nbp_sheet_keep(nbp_sheet *sheet, const char *string);
void nbp_sheet_free(nbp_sheet *sheet);

/* What the writers need to know of the whole sheet. */
typedef struct {
    bool has[NBP_COLUMN_COUNT];
    int64_t longest_bar;
} nbp_layout;

nbp_layout nbp_sheet_layout(const nbp_sheet *sheet, bool with_extras);

/* What stands in one cell. A bar is drawn in block characters. */
nbp_formatted nbp_sheet_cell(const nbp_sheet *sheet, const nbp_layout *layout, const nbp_row *row,
                             nbp_column_id column);

/* -1 for a change for the better, 1 for the worse, and 0 for any other cell. */
int nbp_sheet_trend(const nbp_row *row, nbp_column_id column);

#endif
