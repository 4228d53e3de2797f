/* Lane: a queue of requests, as the Python thread that serves it sees it. */
#include "kernel/python/wire.h"

#include "kernel/exchange.h"

typedef struct {
    PyObject_HEAD
    nbp_lane *lane;
} lane_object;

static PyObject *lane_new(PyTypeObject *type, PyObject *Py_UNUSED(arguments),
                          PyObject *Py_UNUSED(keywords)) {
    lane_object *self = nbp_wire_require_kernel() ? PyObject_New(lane_object, type) : NULL;
    if (self && !(self->lane = nbp_lanes_claim(&nbp_wire_kernel->lanes))) {
        Py_CLEAR(self);
        PyErr_SetString(PyExc_LookupError, "every lane is being served");
    }
    return (PyObject *)self;
}

static void lane_dealloc(lane_object *self) {
    if (nbp_wire_kernel) {
        nbp_lane_destroy(&self->lane);
    }
    PyObject_Free(self);
}

static PyObject *lane_fileno(lane_object *self, PyObject *Py_UNUSED(arguments)) {
    return PyLong_FromLong(nbp_lane_descriptor(self->lane));
}

static PyObject *lane_has_ended(lane_object *self, PyObject *Py_UNUSED(arguments)) {
    return PyBool_FromLong(!nbp_wire_kernel || nbp_lane_has_ended(self->lane));
}

static PyObject *lane_take(lane_object *self, PyObject *Py_UNUSED(arguments)) {
    return nbp_request_to_python(nbp_wire_kernel ? nbp_exchange_take(nbp_wire_kernel, self->lane)
                                                 : NULL);
}

static PyObject *lane_take_aside(lane_object *self, PyObject *mute) {
    return nbp_request_to_python(
        nbp_wire_kernel ? nbp_exchange_take_aside(nbp_wire_kernel, self->lane, mute == Py_True)
                        : NULL);
}

static void note_count(PyObject *content) {
    PyObject *given = PyDict_GetItemString(content, "execution_count");
    int overflow;
    long count = given && PyLong_Check(given) ? PyLong_AsLongAndOverflow(given, &overflow) : 0;
    long known = nbp_wire_kernel->execution_count;
    while (count > known &&
           !atomic_compare_exchange_weak(&nbp_wire_kernel->execution_count, &known, count)) {
    }
}

static PyObject *lane_finish(lane_object *self, PyObject *arguments) {
    nbp_request_object *request;
    PyObject *content;
    int abort_waiting = false;
    if (!PyArg_ParseTuple(arguments, "O!O!|p", &nbp_request_type, &request, &PyDict_Type, &content,
                          &abort_waiting) ||
        !nbp_wire_require_kernel()) {
        return NULL;
    }
    nbp_text json = {0};
    if (!nbp_wire_to_json(&json, content)) {
        nbp_text_free(&json);
        return NULL;
    }
    note_count(content);
    PyObject *status = PyDict_GetItemString(content, "status");
    bool failed =
        status && PyUnicode_Check(status) && PyUnicode_CompareWithASCIIString(status, "ok") != 0;
    /* With the GIL: a busy thread could otherwise take it, and hold up the next request. */
    nbp_exchange_finish(nbp_wire_kernel, self->lane, request->message, failed ? "error" : "ok",
                        &json, abort_waiting);
    Py_RETURN_NONE;
}

bool nbp_wire_add_lanes(PyObject *module) {
    static PyMethodDef methods[] = {{"fileno", NBP_METHOD(lane_fileno), METH_NOARGS, NULL},
                                    {"has_ended", NBP_METHOD(lane_has_ended), METH_NOARGS, NULL},
                                    {"take", NBP_METHOD(lane_take), METH_NOARGS, NULL},
                                    {"take_aside", NBP_METHOD(lane_take_aside), METH_O, NULL},
                                    {"finish", NBP_METHOD(lane_finish), METH_VARARGS, NULL},
                                    {0}};
    static PyTypeObject type = {
        PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof.kernel._wire.Lane",
        .tp_basicsize = sizeof(lane_object),
        .tp_new = lane_new,
        .tp_dealloc = (destructor)lane_dealloc,
        .tp_methods = methods,
    };
    return PyModule_AddType(module, &type) == 0;
}
