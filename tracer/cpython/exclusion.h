/* On a free-threaded Python, one lock stands in for the GIL among the threads that are inside
 * nbprof._core. Where a header says "needs the GIL", it means this lock there. With a GIL, all of
 * this compiles to nothing.
 *
 * It is a critical section of Python's, so like the GIL it may be taken again by its holder, and is
 * given up while the holder waits. Unlike the GIL it does not stop the program's other threads:
 * their frames, and the list of them, can only be read through an nbp_peek. And it is no place for
 * a probe, which would make those threads take turns. So there are none without the GIL.
 *
 * Every function and method of the module takes it by itself. What Python calls in another way,
 * such as a type's slot, a pending call or a callback, starts with NBP_EXCLUSIVE_SCOPE. The calling
 * thread must be attached to the interpreter. */
#ifndef NBP_TRACER_CPYTHON_EXCLUSION_H
#define NBP_TRACER_CPYTHON_EXCLUSION_H

#include "tracer/cpython/compat.h"

#ifdef Py_GIL_DISABLED

void nbp_exclusion_begin(PyCriticalSection *section);
void nbp_exclusion_end(PyCriticalSection *section);

/* Holds the lock until the enclosing block ends. */
#define NBP_EXCLUSIVE_SCOPE()                                                                      \
    __attribute__((cleanup(nbp_exclusion_end))) PyCriticalSection exclusive_section;               \
    nbp_exclusion_begin(&exclusive_section)

/* Declares that `module` needs no GIL, and makes its functions, and the methods of its types, take
 * the lock. Returns false with an exception set. */
bool nbp_exclusion_cover(PyObject *module);

/* Whether the GIL is on for good, as under PYTHON_GIL=1. An import can also turn it on, but that
 * may be for a moment only. */
bool nbp_has_gil(void);

#else

#define NBP_EXCLUSIVE_SCOPE() (void)0

static inline bool nbp_exclusion_cover(PyObject *Py_UNUSED(module)) {
    return true;
}

static inline bool nbp_has_gil(void) {
    return true;
}

#endif

#endif
