/* The stacks of calls of the greenlets that are switched out. Used under the GIL. */
#ifndef NBP_TRACER_CALLS_SUSPENDED_CALLS_H
#define NBP_TRACER_CALLS_SUSPENDED_CALLS_H

#include "tracer/recording/thread.h"

/* A zeroed one is empty. */
typedef struct {
    nbp_map stacks; /* by greenlet */
} nbp_suspended_calls;

/* Takes the thread's stack as that of greenlet `from`, and gives it that of `to`, or an empty one.
 * A stack is lost when memory runs out. */
void nbp_suspended_calls_swap(nbp_suspended_calls *suspended, nbp_thread *thread, const void *from,
                              const void *to);
void nbp_suspended_calls_free(nbp_suspended_calls *suspended);

#endif
