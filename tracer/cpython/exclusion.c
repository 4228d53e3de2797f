#include "tracer/cpython/exclusion.h"

#ifdef Py_GIL_DISABLED

#include <pthread.h>

static PyMutex mutex;
static _Thread_local unsigned depth;

void nbp_exclusion_begin(PyCriticalSection *section) {
    PyCriticalSection_BeginMutex(section, &mutex);
    depth++;
}

void nbp_exclusion_end(PyCriticalSection *section) {
    depth--;
    PyCriticalSection_End(section);
}

/* The lock may just have been handed to a thread that the child does not have. */
static void after_fork(void) {
    if (!depth) {
        mutex = (PyMutex){0};
    }
}

/* A function or a method that is called under the lock. Its attributes are the original's. */
typedef struct {
    PyObject_HEAD
    PyObject *original;
} exclusive_object;

static PyObject *exclusive_call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    NBP_EXCLUSIVE_SCOPE();
    return PyObject_Call(((exclusive_object *)self)->original, arguments, keywords);
}

static PyObject *exclusive_bind(PyObject *self, PyObject *object, PyObject *Py_UNUSED(type)) {
    bool is_method = Py_IS_TYPE(((exclusive_object *)self)->original, &PyMethodDescr_Type);
    return is_method && object ? PyMethod_New(self, object) : Py_NewRef(self);
}

static PyObject *exclusive_attribute(PyObject *self, PyObject *name) {
    return PyObject_GetAttr(((exclusive_object *)self)->original, name);
}

static void exclusive_dealloc(PyObject *self) {
    Py_DECREF(((exclusive_object *)self)->original);
    PyObject_Free(self);
}

static PyTypeObject exclusive_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof._core.Exclusive",
    .tp_basicsize = sizeof(exclusive_object),
    .tp_call = exclusive_call,
    .tp_descr_get = exclusive_bind,
    .tp_getattro = exclusive_attribute,
    .tp_dealloc = exclusive_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT,
};

static bool is_own_type(PyObject *object) {
    static const char prefix[] = "nbprof._core.";
    return PyType_Check(object) &&
           strncmp(((PyTypeObject *)object)->tp_name, prefix, sizeof prefix - 1) == 0;
}

static bool cover(PyObject *names) {
    PyObject *name, *value;
    bool ok = true;
    for (Py_ssize_t at = 0; ok && PyDict_Next(names, &at, &name, &value);) {
        if (is_own_type(value)) {
            ok = cover(((PyTypeObject *)value)->tp_dict);
            PyType_Modified((PyTypeObject *)value);
        } else if (Py_IS_TYPE(value, &PyMethodDescr_Type) ||
                   (PyCFunction_Check(value) && !is_own_type(PyCFunction_GetSelf(value)))) {
            exclusive_object *covered = PyObject_New(exclusive_object, &exclusive_type);
            if (covered) {
                covered->original = Py_NewRef(value);
            }
            ok = covered && PyDict_SetItem(names, name, (PyObject *)covered) == 0;
            Py_XDECREF(covered);
        }
    }
    return ok;
}

bool nbp_exclusion_cover(PyObject *module) {
    if (!PyType_HasFeature(&exclusive_type, Py_TPFLAGS_READY) &&
        (PyType_Ready(&exclusive_type) < 0 ||
         (pthread_atfork(NULL, NULL, after_fork) != 0 && !PyErr_NoMemory()))) {
        return false;
    }
    return PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) == 0 &&
           cover(PyModule_GetDict(module));
}

bool nbp_has_gil(void) {
    PyObject *flags = PySys_GetObject("flags");
    PyObject *gil = flags ? PyObject_GetAttrString(flags, "gil") : NULL;
    bool is_on = gil && PyObject_IsTrue(gil) > 0;
    Py_XDECREF(gil);
    PyErr_Clear();
    return is_on;
}

#endif
