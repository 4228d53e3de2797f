/* Tells the device back ends where a thread stands in a recording. Any thread, no GIL. */
#ifndef NBP_TRACER_RECORDING_PYTHON_SITES_H
#define NBP_TRACER_RECORDING_PYTHON_SITES_H

#include "tracer/recording/python/recording.h"

nbp_device_host nbp_sites_host(nbp_recording *recording);

/* After the stop: gives the device work to what its sites name, and so also adds the layers. False
 * when memory runs out. */
bool nbp_sites_settle(nbp_recording *recording, const nbp_device_totals *devices);

/* The row of the calling thread's innermost traced line, or else of the cell's; or NBP_NOWHERE. */
uint32_t nbp_sites_current_row(nbp_recording *recording);

#endif
