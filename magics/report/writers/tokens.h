/* Syntax colours for the source in a sheet. One thread, no GIL.
 *
 * The request's highlighter gives each byte a kind: k for a keyword, s for a string, n for a
 * number, c for a comment, d for a name being defined, b for a built-in, or a space. */
#ifndef NBP_MAGICS_REPORT_WRITERS_TOKENS_H
#define NBP_MAGICS_REPORT_WRITERS_TOKENS_H

#include "magics/report/report.h"
#include "magics/report/writers/sheet.h"

#define NBP_TOKEN_KINDS "ksncdb"

/* Sets `tokens` on the rows of source. Only the lines in the sheet are read, so the cost follows
 * the report's length and not the cell's. */
void nbp_find_tokens(nbp_sheet *sheet, const nbp_report_request *request);

/* The end of the run of one kind that starts at byte `from` of the label, at most `size_bytes`.
 * Sets `kind` to its index in NBP_TOKEN_KINDS, or to -1 for plain text. */
size_t nbp_token_end(const nbp_row *row, size_t from, size_t size_bytes, int *kind);

#endif
