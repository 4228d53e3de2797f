/* Notices that a thread has switched greenlets, and finds those that are suspended.
 *
 * It leaves greenlet.settrace to the program, and reads the interpreter's record of the thread
 * instead. A switch raises `context_ver` there, as entering a contextvars.Context also does. And
 * each greenlet has its own list of chunks of memory for frames, whose first one identifies it.
 *
 * Needs the GIL, except where a comment says otherwise. Never raises. */
#ifndef NBP_TRACER_CPYTHON_GREENLETS_H
#define NBP_TRACER_CPYTHON_GREENLETS_H

#include "tracer/cpython/frames.h"

#include "tracer/recording/thread.h"

/* Brings the calling thread's `mark` up to date. Returns whether another greenlet runs now. It
 * allocates nothing. */
bool nbp_greenlets_follow(nbp_greenlet_mark *mark);

/* Needs no GIL. Whether the thread of `state` has left the greenlet of `mark`. */
bool nbp_greenlets_has_left(const nbp_greenlet_mark *mark, nbp_peek *peek, const void *state);

/* Gives `visit` the frames of each suspended greenlet. That takes a search of the heap, but only in
 * a process that has used greenlets. */
void nbp_greenlets_visit_suspended(void (*visit)(void *context, nbp_stack *stack), void *context);

#endif
