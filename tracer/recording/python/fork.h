/* All that the tracer does at a fork. A child is never recorded by its parent's recordings, and
 * can start its own.
 *
 * First, inside fork() itself, every hook goes quiet and every lock is made anew, because the
 * threads that held them are gone. Later, when Python runs its own handlers, the hooks come out.
 *
 * Python warns of a fork in a process with several threads. So the parent's samplers end before it,
 * and start again once it has returned. */
#ifndef NBP_TRACER_RECORDING_PYTHON_FORK_H
#define NBP_TRACER_RECORDING_PYTHON_FORK_H

#include "base/binding.h"

/* Once in a process, under the GIL. Returns false with an exception set. */
bool nbp_fork_watch(PyObject *module);

#endif
