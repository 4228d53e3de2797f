/* The device's causes: waits, many small launches, and calls that fell back to the CPU.
 *
 * The sampler sees them as plain waiting or computing, so their time is moved out of those causes.
 * One thread, no GIL. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_DEVICE_COSTS_H
#define NBP_MAGICS_REPORT_FINDINGS_DEVICE_COSTS_H

#include "magics/report/findings/costs.h"

void nbp_add_device_costs(nbp_costs *costs);

/* The operation with the most device time, or NULL. */
const nbp_device_op_row *nbp_top_device_op(const nbp_profile *profile);

/* The costliest call that fell back and that `source` names. Failing that, NULL. */
const nbp_dispatch_row *nbp_fallback_in(const nbp_profile *profile, const char *source);

#endif
