/* Reports: pure functions from a profile, or from a diff of two, to text or HTML.
 *
 * Any thread, no GIL. docs/reports.md describes what they show. */
#ifndef NBP_MAGICS_REPORT_REPORT_H
#define NBP_MAGICS_REPORT_REPORT_H

#include "base/text.h"
#include "tracer/profile/diff.h"

typedef enum {
    NBP_FORMAT_TEXT,
    NBP_FORMAT_HTML, /* a fragment, for a notebook */
    NBP_FORMAT_PAGE,
} nbp_report_format;

typedef enum {
    NBP_SHOW_ALL,
    NBP_SHOW_LINES,
    NBP_SHOW_FUNCTIONS,
    NBP_SHOW_LAYERS,
    NBP_SHOW_SUMMARY,
    NBP_SHOW_OUTPUTS, /* only the time of the outputs, to follow a report that was printed */
} nbp_report_view;

#define NBP_ORDER_ID(id, ...) NBP_BY_##id,
typedef enum {
    NBP_BY_DEFAULT,
    NBP_SORT_KEYS(NBP_ORDER_ID) NBP_BY_NAME,
} nbp_report_order;

/* Sets the kind (see tokens.h) of each of the `size_bytes` bytes of `source` that has one. */
typedef bool nbp_highlighter(void *context, const char *source, size_t size_bytes, char *kinds);

typedef struct {
    nbp_report_format format;
    nbp_report_view view;
    nbp_report_order order;
    int64_t limit, depth; /* NBP_NONE: the report chooses */
    double min_share;     /* in percent; negative: the report chooses */
    size_t width;         /* of the terminal, in columns; 0 where there is none */
    bool in_colour;
    bool is_running;            /* a live report, of a run that goes on */
    size_t max_bytes;           /* rows are left out until it fits; 0 for any size */
    nbp_highlighter *highlight; /* may be NULL */
    void *highlight_context;
    const char *said; /* the text of a report above, whose notes are not repeated; may be NULL */
} nbp_report_request;

#define NBP_DEFAULT_REQUEST                                                                        \
    (nbp_report_request) {                                                                         \
        .limit = NBP_NONE, .depth = NBP_NONE, .min_share = -1                                      \
    }

/* `out` starts empty, and has `failed` set if memory ran out or the highlighter failed. */
void nbp_render_profile(const nbp_profile *profile, const nbp_report_request *request,
                        nbp_text *out);
void nbp_render_diff(const nbp_diff *diff, const nbp_report_request *request, nbp_text *out);

#endif
