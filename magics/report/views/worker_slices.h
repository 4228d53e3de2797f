/* Which of the call paths' blocked time was a wait for workers. One thread, no GIL.
 *
 * Only moments tell, and they name just a function of own code and the library function that it had
 * called. So the paths below such a call share its wait. */
#ifndef NBP_MAGICS_REPORT_VIEWS_WORKER_SLICES_H
#define NBP_MAGICS_REPORT_VIEWS_WORKER_SLICES_H

#include "magics/report/views/busy_calls.h"

/* For each path, that part, from 0 to 1. The caller frees it. NULL when memory runs out. */
double *nbp_parts_for_workers(const nbp_busy_calls *calls, const nbp_profile *profile);

#endif
