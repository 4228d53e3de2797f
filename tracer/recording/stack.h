/* A thread's Python frames, innermost first, for code that knows nothing of Python.
 *
 * tracer/cpython/frames.h gives the two kinds: the calling thread's, and another's. It says
 * which needs the GIL. One thread per nbp_stack. */
#ifndef NBP_TRACER_RECORDING_STACK_H
#define NBP_TRACER_RECORDING_STACK_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const void *code; /* an address to compare; another thread's may be stale */
    size_t unit;      /* of the running instruction. Out of range before the first */
} nbp_frame;

typedef struct nbp_stack nbp_stack;
struct nbp_stack {
    bool (*next)(nbp_stack *stack, nbp_frame *frame);
    const void *position;
    bool is_torn; /* a read failed, so the frames so far prove nothing */
};

#endif
