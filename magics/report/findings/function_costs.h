/* Divides a run by its functions, where it has neither traced lines nor enough samples.
 * One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_FUNCTION_COSTS_H
#define NBP_MAGICS_REPORT_FINDINGS_FUNCTION_COSTS_H

#include "magics/report/findings/costs.h"

void nbp_add_function_costs(nbp_costs *costs);

#endif
