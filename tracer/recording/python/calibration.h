/* Measures what the probes cost, by running a few small loops with and without them.
 *
 * Needs the GIL, and both views idle. It takes a few milliseconds. A busy machine only ever makes
 * a loop slower, so each figure is the best of every call so far, unless the figures contradict
 * each other. */
#ifndef NBP_TRACER_RECORDING_PYTHON_CALIBRATION_H
#define NBP_TRACER_RECORDING_PYTHON_CALIBRATION_H

#include "tracer/cpython/probes.h"

typedef struct {
    nbp_line_costs lines;
    nbp_call_costs calls;
} nbp_costs;

/* Returns false with an exception set. */
bool nbp_calibrate(nbp_costs *costs);

#endif
