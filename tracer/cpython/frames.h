/* Reads the interpreter's frames without making frame objects.
 *
 * A direct read needs frames that stand still: the calling thread's own, with or without the GIL,
 * or any thread's under the GIL. Every other read goes through an nbp_peek, and needs no GIL. */
#ifndef NBP_TRACER_CPYTHON_FRAMES_H
#define NBP_TRACER_CPYTHON_FRAMES_H

#include "tracer/cpython/compat.h"

#include "tracer/linux/peek.h"
#include "tracer/recording/stack.h"

/* `state` may be NULL, for an empty stack. */
nbp_stack nbp_frames_of(PyThreadState *state);

/* Under the GIL. Its code is NULL where the thread has no frame. */
nbp_frame nbp_frames_top(void);

/* Any thread, inside an allocator. Whether the block is the frame object that Python 3.11 makes for
 * each call while a trace hook is on. */
bool nbp_frames_is_making_traced_object(void);

/* Under the GIL. The thread's frame that is `depth` below its top one, or one with no code. */
nbp_frame nbp_frames_at_depth(int depth);

/* Under the GIL. Whether any thread runs `code` under other globals, or stands in it at a unit
 * from `first_unit` up to but not including `end_unit`. */
bool nbp_frames_any_strays(const PyObject *code, const PyObject *globals, size_t first_unit,
                           size_t end_unit);

typedef struct {
    nbp_stack stack;
    nbp_peek *peek;
    size_t frames_left; /* stale frames can form a ring */

    /* Of the thread. */
    uint64_t id;
    long native_id;
    bool is_in_probe;
    bool is_attached; /* on a free-threaded Python: where another would hold the GIL */
    bool is_in_jit;   /* whose code seldom brings a frame's position up to date */
    const void *next_state;
    /* An address in the C frame of the interpreter's innermost loop. It may be NULL until the walk
     * has passed the Python frames of that loop. */
    const void *c_frame;
} nbp_peeked_stack;

/* The stack is torn when `state` cannot be read. */
void nbp_frames_peek(nbp_peeked_stack *peeked, nbp_peek *peek, const void *state);

/* The newest thread, whose `next_state` leads to the others. It may be stale at once. */
const void *nbp_frames_first_state(PyInterpreterState *interpreter);

/* The same for the main interpreter of another process. `*state` stays as it is while there is
 * none. Returns false if that process cannot be read. */
bool nbp_frames_peek_first_state(const nbp_peek *peek, const void **state);

/* Under the GIL. False for a release of Python that has moved what the function above reads. */
bool nbp_frames_first_state_is_readable(void);

/* The interpreter's static state, which holds the GIL. */
const void *nbp_runtime_state(size_t *size_bytes);

typedef struct {
    const void *gil_holder; /* a thread's state, or NULL */
    bool is_collecting;     /* the garbage collector is at work */
    /* On this thread. Without the GIL, it is known only while that has stopped the others. */
    const void *collector;
} nbp_interpreter_status;

/* Any thread, no GIL. It may be out of date at once. */
nbp_interpreter_status nbp_interpreter_status_of(const PyInterpreterState *interpreter);

/* Under the GIL. False for a release of Python that has moved what the function above reads. */
bool nbp_interpreter_status_is_readable(void);

/* Whether a free-threaded Python has asked all threads to stop, and still waits for one. Any
 * thread, also in a signal's handler. */
bool nbp_interpreter_is_stopping_threads(void);

#endif
