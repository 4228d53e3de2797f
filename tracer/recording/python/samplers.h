/* Starts and stops a recording's two samplers, each at its own pace. Needs the GIL. */
#ifndef NBP_TRACER_RECORDING_PYTHON_SAMPLERS_H
#define NBP_TRACER_RECORDING_PYTHON_SAMPLERS_H

#include "tracer/recording/python/recording.h"

/* The one that reads stacks. Only --sample cannot do without it: then this fails, with an exception
 * set. */
bool nbp_samplers_start(nbp_recording *recording);

/* Returns whether it runs, now or already. */
bool nbp_samplers_start_for_hot_code(nbp_recording *recording);

/* After the recording's end has been marked. */
void nbp_samplers_stop(nbp_recording *recording);

#endif
