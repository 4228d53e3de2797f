/* The findings of --memory: what was held at the peak, and what grew with each pass and stayed.
 * Any thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_MEMORY_H
#define NBP_MAGICS_REPORT_FINDINGS_MEMORY_H

#include "magics/report/findings/findings.h"

/* Fills `findings->of_memory`. Returns false when memory runs out. */
bool nbp_add_memory_findings(nbp_findings *findings, const nbp_profile *profile);

#endif
