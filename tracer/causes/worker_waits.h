/* Whether a sample shows a wait for worker processes. A pure function: any thread, no GIL. */
#ifndef NBP_TRACER_CAUSES_WORKER_WAITS_H
#define NBP_TRACER_CAUSES_WORKER_WAITS_H

#include "tracer/sampling/sighting.h"

/* `subject` is the thread that the cell waits for, or the cell's own. Fills `wait` either way. */
bool nbp_waits_for_workers(const nbp_sample *sample, const nbp_sighting *cell,
                           const nbp_sighting *subject, nbp_worker_wait *wait);

#endif
