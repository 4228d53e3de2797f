/* Tells when an object is freed, so that what is remembered by its address can be forgotten before
 * another object gets that address. It keeps nothing alive.
 *
 * Needs the GIL, and never raises. */
#ifndef NBP_TRACER_CALLS_PYTHON_LIFETIMES_H
#define NBP_TRACER_CALLS_PYTHON_LIFETIMES_H

#include "tracer/cpython/compat.h"

#include "base/map.h"

/* Fill the first two, and zero the rest. It must not move once it watches anything. */
typedef struct {
    void (*on_end)(void *context, uintptr_t key); /* must run no Python */
    void *context;
    nbp_map keys;       /* by the address of a weak reference, which is held */
    PyObject *listener; /* the callback of them all */
} nbp_lifetimes;

/* `key` is not 0. Returns false when memory runs out, or `object` takes no weak references. */
bool nbp_lifetimes_watch(nbp_lifetimes *lifetimes, PyObject *object, uintptr_t key);
void nbp_lifetimes_free(nbp_lifetimes *lifetimes);

#endif
