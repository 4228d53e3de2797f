/* Looks at the tasks of asyncio's running loop: where they are suspended, and whether any is ready.
 *
 * A suspended task is on no thread's stack, and only the GIL's holder can find it. So the sampler
 * asks for a pending call, which Python makes on the main thread before its next instruction. By
 * then a selector or a blocking call has returned, but no other task has run. Needs the GIL. */
#ifndef NBP_TRACER_CAUSES_PYTHON_TASKS_H
#define NBP_TRACER_CAUSES_PYTHON_TASKS_H

#include "tracer/sampling/python/sampling.h"

/* Notes the addresses of the tasks that there are before the cell. It never raises. */
void nbp_tasks_list(nbp_map *earlier);

/* What the tasks were doing at one moment. */
typedef struct nbp_tasks nbp_tasks;

/* It runs a little of asyncio's Python, so other threads and signal handlers may run too. Returns
 * NULL with an exception set. */
nbp_tasks *nbp_tasks_look(void);
void nbp_tasks_destroy(nbp_tasks **tasks);

/* Decides the cause tracer's undecided moments. It runs no Python. */
void nbp_tasks_decide(const nbp_tasks *tasks, nbp_sampling *sampling, const nbp_map *earlier);

#endif
