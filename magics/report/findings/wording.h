/* A finding in words. One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_WORDING_H
#define NBP_MAGICS_REPORT_FINDINGS_WORDING_H

#include "base/text.h"
#include "magics/report/findings/evidence.h"

/* Appends sentences that start with the finding's share of `whole_ns`. */
void nbp_word_finding(nbp_text *text, const nbp_evidence *evidence, int64_t whole_ns,
                      bool is_sequel);

#endif
