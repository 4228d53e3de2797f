/* The Python half of a native sample: copied in the signal handler, and read later. No GIL. */
#ifndef NBP_TRACER_NATIVE_PYTHON_PYTHON_STACKS_H
#define NBP_TRACER_NATIVE_PYTHON_PYTHON_STACKS_H

#include "tracer/recording/python/recording.h"

#include "tracer/native/native_tree.h"
#include "tracer/native/thread_timers.h"

/* The cell's thread, which may end before the recording does. */
typedef struct {
    const void *state;
    const nbp_thread *record; /* NULL without probes */
} nbp_cell_thread;

/* Its context is an nbp_cell_thread. */
nbp_python_copier nbp_python_stacks_copy;

/* Tells the handler which of the timed threads have a state in the interpreter. */
void nbp_python_stacks_match_threads(const nbp_thread_timers *timers,
                                     PyInterpreterState *interpreter, nbp_peek *peek);

/* Takes nbp_threads_lock. Returns false for a sample that is none of the profile's, such as one of
 * IPython's own threads. */
bool nbp_python_stacks_read(nbp_recording *recording, nbp_capture *capture,
                            nbp_native_origin *origin);

#endif
