/* A profile's `device_ops`: the device's work, summed by name and by launching line. No GIL. */
#ifndef NBP_TRACER_DEVICE_OP_ROWS_H
#define NBP_TRACER_DEVICE_OP_ROWS_H

#include "tracer/device/devices.h"
#include "tracer/lines/sources.h"

/* `line_of` gives NULL for a site with no traced line. Returns false when memory runs out. */
bool nbp_device_op_rows_fill(nbp_profile *profile, const nbp_device_totals *devices,
                             const nbp_source_row *(*line_of)(void *context, nbp_site site),
                             void *context);

#endif
