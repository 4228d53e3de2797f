#include "tracer/calls/python/lifetimes.h"

/* Unlike a built-in function, it can be called at the recursion limit. */
typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    nbp_lifetimes *lifetimes; /* NULL once freed: the garbage collector may still owe it a call */
} listener;

static PyTypeObject listener_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof._core.tracer.Listener",
    .tp_basicsize = sizeof(listener),
    .tp_vectorcall_offset = offsetof(listener, call),
    .tp_call = PyVectorcall_Call,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
};

static PyObject *on_end(PyObject *self, PyObject *const *given, size_t count,
                        PyObject *Py_UNUSED(keywords)) {
    nbp_lifetimes *lifetimes = ((listener *)self)->lifetimes;
    uintptr_t key = lifetimes && PyVectorcall_NARGS(count) == 1
                        ? nbp_map_remove(&lifetimes->keys, (uintptr_t)given[0])
                        : 0;
    if (key) {
        lifetimes->on_end(lifetimes->context, key);
        Py_DECREF(given[0]);
    }
    Py_RETURN_NONE;
}

static bool listen_for(nbp_lifetimes *lifetimes) {
    listener *made =
        PyType_Ready(&listener_type) == 0 ? PyObject_New(listener, &listener_type) : NULL;
    if (!made) {
        PyErr_Clear();
        return false;
    }
    made->call = on_end;
    made->lifetimes = lifetimes;
    lifetimes->listener = (PyObject *)made;
    return true;
}

bool nbp_lifetimes_watch(nbp_lifetimes *lifetimes, PyObject *object, uintptr_t key) {
    PyObject *reference = lifetimes->listener || listen_for(lifetimes)
                              ? nbp_weak_reference(object, lifetimes->listener)
                              : NULL;
    if (reference && !nbp_map_put(&lifetimes->keys, (uintptr_t)reference, key)) {
        Py_CLEAR(reference);
    }
    return reference;
}

void nbp_lifetimes_free(nbp_lifetimes *lifetimes) {
    for (size_t at = 0; at < lifetimes->keys.capacity; at++) {
        if (lifetimes->keys.slots[at].value) {
            Py_DECREF((PyObject *)(uintptr_t)lifetimes->keys.slots[at].key);
        }
    }
    nbp_map_free(&lifetimes->keys);
    if (lifetimes->listener) {
        ((listener *)lifetimes->listener)->lifetimes = NULL;
        Py_CLEAR(lifetimes->listener);
    }
}
