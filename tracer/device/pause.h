/* The pause between two polls of a final wait, which the user can interrupt.
 *
 * Any thread, though an interrupt is sent to the main one. No GIL. */
#ifndef NBP_TRACER_DEVICE_PAUSE_H
#define NBP_TRACER_DEVICE_PAUSE_H

#include <stdbool.h>
#include <stdint.h>

/* Sleeps for a small share of `waited_ns`. Returns false on SIGINT, and on no other signal. The
 * interrupt is used up: the code that it could stop has ended, and raising it in what follows would
 * lose the profile. */
bool nbp_device_pause(int64_t waited_ns);

#endif
