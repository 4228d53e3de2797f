/* Finds the call path of a stack without any probe, for --sample.
 *
 * Code objects are read through an nbp_peek, since any may be freed at any moment. Needs
 * nbp_threads_lock, and no GIL. */
#ifndef NBP_TRACER_CALLS_PYTHON_SAMPLED_CALLS_H
#define NBP_TRACER_CALLS_PYTHON_SAMPLED_CALLS_H

#include "tracer/calls/python/callees.h"
#include "tracer/cpython/strings.h"

typedef struct {
    uint32_t function, line_row;
    bool is_coroutine;
} nbp_sampled_frame;

typedef struct {
    nbp_callees *callees;
    const void *outermost;               /* the code of a `with` block, or NULL */
    NBP_ARRAY(nbp_sampled_frame) frames; /* of the latest stack */
    bool is_anchored;           /* the last of them is the cell's top level, or `outermost` */
    nbp_utf8_buffer name, file; /* here, since the thread that asks may have a small stack */
} nbp_sampled_calls;

/* Returns 0 where no listed function runs, or the stack is torn. With a NULL `peek`, the stack is
 * the calling thread's own. */
uint32_t nbp_sampled_calls_find(nbp_sampled_calls *sampled, nbp_stack *stack, nbp_peek *peek,
                                bool is_cell_thread);

#endif
