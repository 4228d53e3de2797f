/* What a profile's figures show beyond where the time went. Any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_REMARKS_H
#define NBP_MAGICS_REPORT_FINDINGS_REMARKS_H

#include "base/text.h"
#include "magics/report/findings/totals.h"

/* Appends a space and one sentence, or else returns false. */
bool nbp_add_remarks(nbp_text *sentences, const nbp_totals *totals);

#endif
