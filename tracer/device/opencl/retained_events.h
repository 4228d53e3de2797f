/* A shadowed command's events on PoCL, kept until they have succeeded. PoCL 3.1 aborts when a
 * failure reaches an event that nobody holds. Those that fail are kept for good: whatever else they
 * awaited still points to them, without a reference, and uses them when it ends.
 *
 * Any thread, no GIL. Call without the recording's lock. */
#ifndef NBP_TRACER_DEVICE_OPENCL_RETAINED_EVENTS_H
#define NBP_TRACER_DEVICE_OPENCL_RETAINED_EVENTS_H

#include "tracer/device/opencl/api.h"

/* Takes one reference to `event`. */
void nbp_cl_retained_events_keep(const nbp_cl *cl, void *event);

/* Releases those that have succeeded. Can run the user's callbacks. */
void nbp_cl_retained_events_sweep(void);

/* In a forked child, which must not call the driver. */
void nbp_cl_retained_events_abandon(void);

#endif
