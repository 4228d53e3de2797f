/* What to try about a finding, where the measurements show a well-known kind of slowness.
 * Constant data: any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_ADVICE_H
#define NBP_MAGICS_REPORT_FINDINGS_ADVICE_H

#include "magics/report/findings/evidence.h"

/* Sentences with the marks of writer.h, or NULL where there is nothing sure to say. */
const char *nbp_advice_for(const nbp_evidence *evidence);

#endif
