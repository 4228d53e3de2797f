/* Where the parts of a report go. The views say sentences and fill sheets; a form, text or HTML,
 * writes them. One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_WRITERS_WRITER_H
#define NBP_MAGICS_REPORT_WRITERS_WRITER_H

#include "magics/report/format/glyphs.h"
#include "magics/report/report.h"
#include "magics/report/writers/sheet.h"

/* Marks within a sentence. Users' text cannot hold them once it has been through nbp_show. */
enum {
    NBP_MARK_CODE = 1,
    NBP_MARK_CODE_END,
    NBP_MARK_STRONG,
    NBP_MARK_STRONG_END,
};
#define NBP_CODE(text) "\001" text "\002"
#define NBP_STRONG(text) "\003" text "\004"

typedef enum {
    NBP_SAY_LEAD,
    NBP_SAY_FACT,
    NBP_SAY_FOOTNOTE,
    NBP_SAY_NOTE,
} nbp_role;

typedef struct nbp_writer nbp_writer;

typedef struct {
    void (*begin)(nbp_writer *writer); /* may be NULL, as may `end` */
    void (*say)(nbp_writer *writer, nbp_role role, const char *sentence);
    void (*sheet)(nbp_writer *writer, const nbp_sheet *sheet);
    void (*end)(nbp_writer *writer);
} nbp_form;

extern const nbp_form nbp_text_form, nbp_html_form;

struct nbp_writer {
    const nbp_report_request *request;
    const nbp_form *form;
    nbp_text *out;
    size_t max_rows;      /* of any one list, so that the report fits its size */
    bool left_out;        /* some rows are not in the report at all */
    bool met_max_rows;    /* and the size was the reason */
    bool shows_errors;    /* some row has a time with a ± */
    bool needs_script;    /* HTML: something sorts, opens or zooms */
    bool follows_a_sheet; /* text: a blank line is due */
};

/* Calls `write` with fewer and fewer rows allowed, until the report fits the request's size. */
void nbp_write_report(void (*write)(nbp_writer *writer, const void *subject), const void *subject,
                      const nbp_report_request *request, nbp_text *out);

void nbp_say(nbp_writer *writer, nbp_role role, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Says `sentence`, unless it is empty, and frees it. */
void nbp_say_text(nbp_writer *writer, nbp_role role, nbp_text *sentence);

/* Appends a sentence as a text report has it: code stands between backticks. */
void nbp_add_unmarked(nbp_text *plain, const char *marked);

/* Writes `sheet`, unless it has no rows, and frees it. */
void nbp_write_sheet(nbp_writer *writer, nbp_sheet *sheet);

/* How many of `wanted` rows the report's size has room for. */
size_t nbp_rows_that_fit(nbp_writer *writer, size_t wanted);

/* How many of `count` rows to show: the user's limit, or else `usual`, as far as they fit. */
size_t nbp_rows_to_show(nbp_writer *writer, size_t count, size_t usual);

/* Zeroed memory for `count` items. NULL, with the output marked as failed, if there is none. */
void *nbp_scratch(nbp_writer *writer, size_t count, size_t item_bytes);

static inline bool nbp_writes_html(const nbp_writer *writer) {
    return writer->request->format != NBP_FORMAT_TEXT;
}

static inline size_t nbp_fewer(size_t one, size_t other) {
    return one < other ? one : other;
}

#endif
