/* Events of ours whose commands may yet fail, kept until they have ended. PoCL aborts when a
 * failure reaches a fence that nobody holds.
 *
 * Any thread, no GIL. Call without the recording's lock. */
#ifndef NBP_TRACER_DEVICE_OPENCL_LEFTOVERS_H
#define NBP_TRACER_DEVICE_OPENCL_LEFTOVERS_H

#include "tracer/device/opencl/api.h"

/* Takes one reference to `event`. */
void nbp_cl_leftovers_keep(const nbp_cl *cl, void *event);

/* Releases those that have ended. Can run the user's callbacks. */
void nbp_cl_leftovers_sweep(void);

/* In a forked child, which must not call the driver. */
void nbp_cl_leftovers_abandon(void);

#endif
