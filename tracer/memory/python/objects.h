/* Hooks the allocator of Python's objects, whose small blocks never reach malloc.
 *
 * Needs the GIL. Follows "Customize Memory Allocators" in the manual of Python's C API. */
#ifndef NBP_TRACER_MEMORY_PYTHON_OBJECTS_H
#define NBP_TRACER_MEMORY_PYTHON_OBJECTS_H

#include "tracer/cpython/compat.h"

#include "tracer/profile/profile.h"

/* Start after the native hooks. Both give `notes` a sentence on what is out of their reach. */
void nbp_object_hooks_start(nbp_profile *notes);
void nbp_object_hooks_stop(nbp_profile *notes);

#endif
