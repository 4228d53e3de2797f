/* How fast the calling thread's processor runs Python right now.
 *
 * A shared or throttled core changes its speed by a factor of two within a second, and the probes'
 * cost with it. So that cost is calibrated against a small fixed task, which is timed again during
 * the run. Needs the GIL. */
#ifndef NBP_TRACER_CALLS_PYTHON_REFERENCE_TASK_H
#define NBP_TRACER_CALLS_PYTHON_REFERENCE_TASK_H

#include <stdint.h>

/* The task's time, some hundreds of nanoseconds. Runs no Python code and never raises. */
int64_t nbp_reference_task_ticks(void);

#endif
