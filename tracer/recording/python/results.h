/* Turns a halted recording into its profile, with a note for whatever it missed.
 *
 * Needs the GIL, and releases it while it waits for the device. */
#ifndef NBP_TRACER_RECORDING_PYTHON_RESULTS_H
#define NBP_TRACER_RECORDING_PYTHON_RESULTS_H

#include "tracer/recording/python/recording.h"

/* Once for each recording. The caller owns the result. NULL, with an exception set, when memory
 * runs out. */
nbp_profile *nbp_results_take(nbp_recording *recording);

#endif
