/* Where a thread stands in a recording, for the collectors that measure something by site.
 *
 * Any thread, no GIL. These are safe inside an allocator: they never call malloc, and their one
 * lock is never held by a thread that does (see thread.h). Called while that same thread is already
 * inside the tracer, they give no site, and do not wait. */
#ifndef NBP_TRACER_RECORDING_PYTHON_SITES_H
#define NBP_TRACER_RECORDING_PYTHON_SITES_H

#include "tracer/recording/python/recording.h"
#include "tracer/recording/site.h"

/* The calling thread's site. For a thread that is in no traced code, the cell's. */
nbp_site nbp_sites_current(nbp_recording *recording);

/* The row of the site's innermost traced line, or NBP_NOWHERE. */
uint32_t nbp_sites_row(nbp_recording *recording, nbp_site site);

#endif
