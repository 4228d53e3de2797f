/* Takes the rules of nbprof._sources._origins. Needs the GIL. */
#ifndef NBP_TRACER_CALLS_PYTHON_ORIGIN_RULES_H
#define NBP_TRACER_CALLS_PYTHON_ORIGIN_RULES_H

#include "tracer/cpython/compat.h"

#include "tracer/calls/origins.h"

/* `rules` is a list of pairs of a prefix and an nbp_origin. Returns false with an exception. */
bool nbp_origins_add_from_python(nbp_origins *origins, PyObject *rules);

#endif
