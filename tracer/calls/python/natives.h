/* Knows and names native callables. Needs the GIL; never raises. */
#ifndef NBP_TRACER_CALLS_PYTHON_NATIVES_H
#define NBP_TRACER_CALLS_PYTHON_NATIVES_H

#include "tracer/cpython/compat.h"

enum {
    NBP_NAMED_NATIVE_BITS = 9,
    NBP_ROWLESS_TYPES = 64,
};

/* Reading a callable's name is slow, so its key is remembered by its address. A weak reference
 * proves that the address is still its own. Ufuncs and nanobind's functions take none, so we hold
 * those that their extension module holds anyway. */
typedef struct {
    struct nbp_named_native {
        PyObject *callable; /* not held */
        PyObject *proof;    /* the weak reference, the callable itself, or NULL */
        uintptr_t key;
    } slots[1 << NBP_NAMED_NATIVE_BITS];
    /* The version tags of types whose objects never have a row, such as `functools.partial`. */
    unsigned rowless_types[NBP_ROWLESS_TYPES];
} nbp_named_natives;

void nbp_named_natives_free(nbp_named_natives *named);

/* The same for every object that stands for one native function. It is 0 for what only passes the
 * call on to something that has a row of its own: a Python class, a partial, a cache. */
uintptr_t nbp_native_key(nbp_named_natives *named, PyObject *callable);

/* The object whose end frees the callable's key for another, or NULL if the key lasts. */
PyObject *nbp_native_key_owner(PyObject *callable);

/* That key for a plain built-in function or method, and 0 for anything else. */
static inline uintptr_t nbp_builtin_key(PyObject *callable) {
    if (Py_IS_TYPE(callable, &PyMethodDescr_Type)) {
        return (uintptr_t)((PyMethodDescrObject *)callable)->d_method;
    }
    if (PyCFunction_CheckExact(callable) || PyCMethod_CheckExact(callable)) {
        return (uintptr_t)((PyCFunctionObject *)callable)->m_ml;
    }
    return 0;
}

/* The same, and also for a built-in type such as `str`. */
static inline uintptr_t nbp_plain_native_key(PyObject *callable) {
    bool is_type = PyType_CheckExact(callable) &&
                   ((PyTypeObject *)callable)->tp_flags & Py_TPFLAGS_IMMUTABLETYPE;
    return is_type ? (uintptr_t)callable : nbp_builtin_key(callable);
}

/* Whether it is a function or a hook of nbprof's own. */
bool nbp_native_is_ours(PyObject *callable);

/* Whether the function of that name takes a few nanoseconds, whatever it is given. */
bool nbp_native_is_trivial(const char *name);

/* As `time.sleep` or `list.append`. */
void nbp_native_name(PyObject *callable, nbp_text *name);

#endif
