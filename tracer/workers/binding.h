/* The watch as a Python object: nbprof._core.workers.Watch. Needs the GIL. */
#ifndef NBP_TRACER_WORKERS_BINDING_H
#define NBP_TRACER_WORKERS_BINDING_H

#include "tracer/workers/python/watch.h"

/* Borrowed from `object`. NULL, with an exception, if that is no Watch. */
nbp_watch *nbp_watch_from_python(PyObject *object);

/* The nbp_code_shape of a code object of this process. */
uint64_t nbp_shape_of(PyObject *code);

#endif
