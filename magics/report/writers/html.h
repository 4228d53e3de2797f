/* What the HTML form shares with the figures that only HTML has. One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_WRITERS_HTML_H
#define NBP_MAGICS_REPORT_WRITERS_HTML_H

#include "base/text.h"

/* report.css and report.js, which the build embeds. */
extern const char nbp_report_css[], nbp_report_js[];

/* Appends text that nbp_show made, for an element or for an attribute in single quotes. */
void nbp_html_escape(nbp_text *out, const char *shown, size_t size_bytes);
void nbp_html_add(nbp_text *out, const char *shown);

#endif
