/* A recording in Python's hands. Needs the GIL. */
#ifndef NBP_TRACER_BINDING_H
#define NBP_TRACER_BINDING_H

#include "tracer/recording/python/recording.h"

/* NULL, with no exception, for what is no Recording, or a closed one. */
nbp_recording *nbp_recording_from_python(PyObject *object);

#endif
