/* Turns a recording into a profile, with a note for whatever it missed. Needs the GIL. */
#ifndef NBP_TRACER_RECORDING_PYTHON_RESULTS_H
#define NBP_TRACER_RECORDING_PYTHON_RESULTS_H

#include "tracer/recording/python/recording.h"

/* For a recording that has stopped, or as a snapshot of one that is running. The caller owns the
 * result. NULL, with an exception set, when memory runs out. */
nbp_profile *nbp_results_make(nbp_recording *recording);

#endif
