/* What to try, where a costly line or function is of a well-known kind. Any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_ADVICE_H
#define NBP_MAGICS_REPORT_FINDINGS_ADVICE_H

#include "base/text.h"
#include "magics/report/findings/totals.h"

/* Each appends a space and one sentence, or nothing where there is nothing sure to say. `named` is
 * the index of the row that the last sentence was about. */
void nbp_advise_on_lines(nbp_text *sentences, const nbp_totals *totals, size_t named);
void nbp_advise_on_functions(nbp_text *sentences, const nbp_totals *totals, size_t named);

#endif
