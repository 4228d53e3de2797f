/* Reads the expression that a frame was running, from its line of source. Any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_EXPRESSION_H
#define NBP_MAGICS_REPORT_FINDINGS_EXPRESSION_H

#include "tracer/profile/rows.h"

enum {
    NBP_EXPRESSION_BYTES = 256 /* what is longer is cut */
};

/* Each part is empty where the expression has none, or is not known. */
typedef struct {
    char text[NBP_EXPRESSION_BYTES];
    /* What it calls, back to the last bracket: `np.append`, or `.dt.strftime` for
     * `frame["at"].dt.strftime("%d")`. */
    char call[NBP_EXPRESSION_BYTES];
    char container[NBP_EXPRESSION_BYTES]; /* `seen`, for `x in seen` and `x not in seen` */
    char target[NBP_EXPRESSION_BYTES];    /* `rows`, where the line is `rows = ...` */
    bool is_whole_line;                   /* the line is this one call, and nothing else */
} nbp_expression;

nbp_expression nbp_expression_of(const nbp_frame_row *frame);

/* Where `name` first stands in `source`, other than as a part of a longer name; or NULL. */
const char *nbp_find_name(const char *source, const char *name);

/* Whether `text`, which may be NULL, fits a shell pattern. `@(a|b)` is either, `?(a)` optional. */
bool nbp_matches(const char *pattern, const char *text);

#endif
