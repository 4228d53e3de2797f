/* The differences between CPython 3.11 and 3.15 that the tracer meets in the C API. The layout of
 * frames is in frames.c, and the opcodes are in bytecode.c. Needs the GIL, except
 * PyThreadState_GetUnchecked. */
#ifndef NBP_TRACER_CPYTHON_COMPAT_H
#define NBP_TRACER_CPYTHON_COMPAT_H

#include "base/binding.h"

#include <sched.h>

#if PY_VERSION_HEX < 0x030B0000 || PY_VERSION_HEX >= 0x03100000
#error "nbprof supports CPython 3.11 to 3.15"
#endif
#if defined(Py_GIL_DISABLED) && PY_VERSION_HEX < 0x030E0000
#error "nbprof supports free-threaded builds from CPython 3.14 on"
#endif

#define NBP_SINCE(minor) (PY_VERSION_HEX >= 0x03000000 + ((minor) << 16))
#define NBP_HAS_MONITORING (PY_VERSION_HEX >= 0x030C0000)

#if PY_VERSION_HEX < 0x030D0000
#define PyThreadState_GetUnchecked _PyThreadState_UncheckedGet
#define PyObject_GetOptionalAttr _PyObject_LookupAttr

static inline int PyWeakref_GetRef(PyObject *reference, PyObject **object) {
    PyObject *found = PyWeakref_GET_OBJECT(reference);
    *object = found == Py_None ? NULL : Py_NewRef(found);
    return *object != NULL;
}
#endif

/* The first in the list of thread states. A native thread adds its own without the GIL, and 3.11
 * lists that one before it fills it in, `next` first and `cframe` later. */
static inline PyThreadState *nbp_newest_thread_state(PyInterpreterState *interpreter) {
    PyThreadState *state = PyInterpreterState_ThreadHead(interpreter);
#if PY_VERSION_HEX < 0x030C0000
    while (state && !__atomic_load_n(&state->cframe, __ATOMIC_ACQUIRE)) {
        sched_yield();
    }
#endif
    return state;
}

/* When a tool disables a LINE event as it fires, as coverage and debugpy do, Python skips the
 * INSTRUCTION event at the same place that one time. 3.14.9 and 3.15.1 no longer do. */
static inline bool nbp_disabling_a_line_skips_its_instruction(void) {
    return Py_Version < 0x030E0900 || (Py_Version >= 0x030F0000 && Py_Version < 0x030F0100);
}

/* A weak reference, or NULL. Never raises, and runs no finalizer, as 3.11 may when it allocates. */
static inline PyObject *nbp_weak_reference(PyObject *object, PyObject *callback) {
    int collects = PyGC_Disable();
    PyObject *reference = PyWeakref_NewRef(object, callback);
    if (collects) {
        PyGC_Enable();
    }
    if (!reference) {
        PyErr_Clear();
    }
    return reference;
}

/* Whether `reference` still leads to what is at `address`. */
static inline bool nbp_refers_to(PyObject *reference, const PyObject *address) {
#if PY_VERSION_HEX < 0x030D0000
    return PyWeakref_GET_OBJECT(reference) == address;
#else
    PyObject *object;
    PyWeakref_GetRef(reference, &object);
    Py_XDECREF(object);
    return object == address;
#endif
}

#if PY_VERSION_HEX < 0x030C0000
static inline PyObject *PyFrame_GetVar(PyFrameObject *frame, PyObject *name) {
    PyObject *variables = PyFrame_GetLocals(frame);
    PyObject *value = variables ? PyObject_GetItem(variables, name) : NULL;
    Py_XDECREF(variables);
    return value;
}
#endif

enum {
    NBP_LARGEST_POOLED_BYTES = 512 /* pymalloc passes larger requests on to malloc */
};

/* Every release exports it, for its own tests. */
PyAPI_FUNC(const char *) _PyMem_GetCurrentAllocatorName(void); /* NOLINT */

/* A value of PYTHONMALLOC, or "" while a tool has hooked the allocator. */
static inline const char *nbp_allocator_name(void) {
    const char *name = _PyMem_GetCurrentAllocatorName();
    return name ? name : "";
}

/* A free-threaded Python has no other allocator, even beneath a tool's hooks. */
static inline bool nbp_uses_mimalloc(void) {
#ifdef Py_GIL_DISABLED
    return true;
#else
    return strstr(nbp_allocator_name(), "mimalloc");
#endif
}

/* From 3.15 on, mimalloc also serves PyMem_RawMalloc. */
static inline bool nbp_raw_memory_bypasses_malloc(void) {
    return NBP_SINCE(15) && nbp_uses_mimalloc();
}

/* How much address space Python's allocator needs to get any more memory. mimalloc maps a segment
 * of 32 MiB, and pymalloc falls back on malloc. */
static inline size_t nbp_allocator_step_bytes(void) {
    return nbp_uses_mimalloc() ? 32 << 20 : 0;
}

/* Clears the exception, but an interrupt is raised again once the user's code goes on. */
static inline void nbp_drop_error(void) {
    PyObject *raised = PyErr_Occurred();
    if (raised && PyErr_GivenExceptionMatches(raised, PyExc_KeyboardInterrupt)) {
        PyErr_SetInterrupt();
    }
    PyErr_Clear();
}

/* UTF-8 that lives as long as `*owner`, which the caller releases. A lone surrogate is escaped.
 * Never raises: what cannot be converted is "?". */
static inline const char *nbp_utf8(PyObject *string, PyObject **owner) {
    *owner = PyUnicode_AsEncodedString(string, "utf-8", "backslashreplace");
    if (!*owner) {
        PyErr_Clear();
    }
    return *owner ? PyBytes_AS_STRING(*owner) : "?";
}

#endif
