/* Users' text, made safe to show and measured in a terminal's columns.
 *
 * Any thread, no GIL. Widths are the C library's for UTF-8, whatever the process's locale. */
#ifndef NBP_MAGICS_REPORT_FORMAT_GLYPHS_H
#define NBP_MAGICS_REPORT_FORMAT_GLYPHS_H

#include <stddef.h>

#define NBP_ELLIPSIS "..."
enum {
    NBP_ELLIPSIS_COLUMNS = sizeof NBP_ELLIPSIS - 1
};

typedef struct {
    char text[2048];
} nbp_shown;

/* `string` as valid UTF-8 on one line. Tabs become spaces. Control characters, the marks that
 * reorder text and stray bytes become escapes such as \x1b. Past `max_columns` it ends in "...".
 * NULL is empty. */
nbp_shown nbp_show(const char *string, size_t max_columns);

/* These two take text that nbp_show made. The marks of a sentence have no width. */
size_t nbp_columns(const char *shown);

/* How many bytes of `shown` fit in `columns`. */
size_t nbp_bytes_within(const char *shown, size_t columns);

#endif
