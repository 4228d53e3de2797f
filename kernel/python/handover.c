/* Handover: a method that carries the current request from one thread to another, on its object.
 *
 * It is C so that it adds no frame to tracebacks and profiles. */
#include "kernel/python/wire.h"

typedef struct {
    PyObject_HEAD
    PyObject *method;
    PyObject *only_if; /* None, or what says of an object whether it gets the request */
    int adopts;        /* takes the request from the object; otherwise leaves it there */
} handover_object;

/* Returns false if `only_if` raised, as an interrupt makes it. */
static bool leave_request(const handover_object *self, PyObject *object) {
    if (PyObject_HasAttrString(object, NBP_REQUEST_ATTRIBUTE)) {
        return true;
    }
    PyObject *answer =
        self->only_if == Py_None ? Py_NewRef(Py_True) : PyObject_CallOneArg(self->only_if, object);
    if (!answer) {
        return false;
    }
    PyObject *request =
        nbp_request_to_python(answer == Py_True ? nbp_wire_current_request() : NULL);
    if (!request || PyObject_SetAttrString(object, NBP_REQUEST_ATTRIBUTE, request) != 0) {
        PyErr_Clear(); /* its output then goes to the running cell */
    }
    Py_XDECREF(request);
    Py_DECREF(answer);
    return true;
}

static PyObject *handover_call(handover_object *self, PyObject *arguments, PyObject *keywords) {
    if (!PyTuple_GET_SIZE(arguments)) {
        return PyObject_Call(self->method, arguments, keywords);
    }
    PyObject *object = PyTuple_GET_ITEM(arguments, 0);
    if (self->adopts) {
        Py_XDECREF(nbp_wire_adopt_request(object));
        return PyObject_Call(self->method, arguments, keywords);
    }
    return leave_request(self, object)
               ? nbp_wire_call_for_object(object, self->method, arguments, keywords)
               : NULL;
}

static PyObject *handover_bind(PyObject *self, PyObject *object, PyObject *Py_UNUSED(type)) {
    return object && object != Py_None ? PyMethod_New(self, object) : Py_NewRef(self);
}

/* Its name, help and signature are the method's. */
static PyObject *handover_attribute(handover_object *self, PyObject *name) {
    return PyObject_GetAttr(self->method, name);
}

static PyObject *handover_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    PyObject *method, *only_if = Py_None;
    int adopts = false;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|$pO",
                                     (char *[]){"", "adopts", "only_if", NULL}, &method, &adopts,
                                     &only_if)) {
        return NULL;
    }
    handover_object *self = PyObject_New(handover_object, type);
    if (self) {
        self->method = Py_NewRef(method);
        self->only_if = Py_NewRef(only_if);
        self->adopts = adopts;
    }
    return (PyObject *)self;
}

static void handover_dealloc(handover_object *self) {
    Py_DECREF(self->method);
    Py_DECREF(self->only_if);
    PyObject_Free(self);
}

bool nbp_wire_add_handover(PyObject *module) {
    static PyTypeObject type = {
        PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof.kernel._wire.Handover",
        .tp_basicsize = sizeof(handover_object),
        .tp_call = (ternaryfunc)handover_call,
        .tp_descr_get = handover_bind,
        .tp_getattro = (getattrofunc)handover_attribute,
        .tp_new = handover_new,
        .tp_dealloc = (destructor)handover_dealloc,
    };
    return PyModule_AddType(module, &type) == 0;
}
