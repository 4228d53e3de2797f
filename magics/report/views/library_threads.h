/* How the threads that a library started count in a report's shares. One thread, no GIL.
 *
 * If `collect` waits 1 s while two such threads compute for 1 s each, the shares are of 2 s. The
 * wait takes none of that, and the callers of `collect` have it all. */
#ifndef NBP_MAGICS_REPORT_VIEWS_LIBRARY_THREADS_H
#define NBP_MAGICS_REPORT_VIEWS_LIBRARY_THREADS_H

#include "magics/report/views/busy_calls.h"

/* Returns false when memory runs out. */
bool nbp_count_library_threads(nbp_busy_calls *calls, const nbp_profile *profile);

/* Sets `pool_ns`. Without --native such threads have no rows, so the moments say "computing" for
 * longer than any function did. That surplus goes to the waits in which the process computed. */
void nbp_find_waits_for_pools(nbp_busy_calls *calls, const nbp_profile *profile);

#endif
