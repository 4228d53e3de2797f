/* Gives the devices' work, waits and idle time to the rows of lines and functions. After the stop;
 * no GIL. */
#ifndef NBP_TRACER_DEVICE_DEVICE_FIGURES_H
#define NBP_TRACER_DEVICE_DEVICE_FIGURES_H

#include "tracer/device/devices.h"
#include "tracer/recording/site_figures.h"

/* False when memory runs out. */
bool nbp_device_figures_add(nbp_site_figures *figures, const nbp_device_totals *totals);

#endif
