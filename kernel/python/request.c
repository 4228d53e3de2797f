/* Request: a message as Python holds it. And which request the calling code works for. */
#include "kernel/python/wire.h"

static PyObject *current;        /* a ContextVar, which asyncio hands on to tasks */
static PyObject *active_threads; /* threading's table of them, by identifier */

PyObject *nbp_request_to_python(nbp_message *message) {
    if (!message) {
        Py_RETURN_NONE;
    }
    nbp_request_object *request = PyObject_New(nbp_request_object, &nbp_request_type);
    if (request) {
        request->message = message;
    } else {
        nbp_message_release(&message);
    }
    return (PyObject *)request;
}

static PyObject *request_new(PyTypeObject *Py_UNUSED(type), PyObject *arguments,
                             PyObject *Py_UNUSED(keywords)) {
    PyObject *header;
    nbp_text json = {0};
    nbp_error error = {0};
    nbp_message *message = NULL;
    if (PyArg_ParseTuple(arguments, "O", &header) && nbp_wire_to_json(&json, header)) {
        message = nbp_message_from_header(json.bytes, json.size_bytes, &error);
    }
    nbp_text_free(&json);
    return message ? nbp_request_to_python(message) : nbp_raise(&error);
}

static void request_dealloc(nbp_request_object *self) {
    nbp_message_release(&self->message);
    PyObject_Free(self);
}

static PyObject *get_type(nbp_request_object *self, void *Py_UNUSED(closure)) {
    return nbp_string_to_python(self->message->type);
}

static PyObject *get_json(nbp_request_object *self, void *part) {
    const nbp_text *json = nbp_message_part(self->message, (size_t)part);
    return PyUnicode_DecodeUTF8(json->bytes, (Py_ssize_t)json->size_bytes, "replace");
}

static PyObject *get_buffers(nbp_request_object *self, void *Py_UNUSED(closure)) {
    size_t count =
        self->message->frames.list.count - self->message->delimiter_at - NBP_FIRST_BUFFER;
    PyObject *buffers = PyList_New((Py_ssize_t)count);
    for (size_t at = 0; buffers && at < count; at++) {
        const nbp_text *frame = nbp_message_part(self->message, NBP_FIRST_BUFFER + at);
        PyObject *buffer = PyBytes_FromStringAndSize(frame->bytes, (Py_ssize_t)frame->size_bytes);
        if (buffer) {
            PyList_SET_ITEM(buffers, (Py_ssize_t)at, buffer);
        } else {
            Py_CLEAR(buffers);
        }
    }
    return buffers;
}

PyObject *nbp_wire_adopt_request(PyObject *object) {
    PyObject *request = PyObject_GetAttrString(object, NBP_REQUEST_ATTRIBUTE);
    if (request) {
        Py_XDECREF(PyContextVar_Set(current, request));
    }
    PyErr_Clear();
    return request;
}

PyObject *nbp_wire_call_for_object(PyObject *object, PyObject *function, PyObject *arguments,
                                   PyObject *keywords) {
    PyObject *request = PyObject_GetAttrString(object, NBP_REQUEST_ATTRIBUTE);
    PyObject *token = request ? PyContextVar_Set(current, request) : NULL;
    Py_XDECREF(request);
    PyErr_Clear();
    PyObject *result = PyObject_Call(function, arguments, keywords);
    if (token) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        PyContextVar_Reset(current, token);
        Py_DECREF(token);
        PyErr_Restore(type, value, traceback);
    }
    return result;
}

/* A thread starts with an empty context. Its starter has left the request on the Thread. */
static PyObject *inherit_from_thread(void) {
    PyObject *identifier = PyLong_FromUnsignedLong(PyThread_get_thread_ident());
    PyObject *thread = identifier ? PyObject_GetItem(active_threads, identifier) : NULL;
    PyObject *request = thread ? nbp_wire_adopt_request(thread) : NULL;
    PyErr_Clear();
    Py_XDECREF(identifier);
    Py_XDECREF(thread);
    return request;
}

nbp_message *nbp_wire_current_request(void) {
    PyObject *request = NULL;
    if (PyContextVar_Get(current, NULL, &request) != 0 || !request) {
        request = inherit_from_thread();
    }
    nbp_message *message = request && Py_IS_TYPE(request, &nbp_request_type)
                               ? nbp_message_keep(((nbp_request_object *)request)->message)
                           : nbp_wire_kernel ? nbp_streams_owner(nbp_wire_kernel->streams)
                                             : NULL;
    Py_XDECREF(request);
    return message;
}

static PyObject *current_request(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    return nbp_request_to_python(nbp_wire_current_request());
}

static PyGetSetDef attributes[] = {
    {"type", (getter)get_type, NULL, NULL, NULL},
    {"header", (getter)get_json, NULL, NULL, (void *)NBP_HEADER},
    {"parent_header", (getter)get_json, NULL, NULL, (void *)NBP_PARENT_HEADER},
    {"metadata", (getter)get_json, NULL, NULL, (void *)NBP_METADATA},
    {"content", (getter)get_json, NULL, NULL, (void *)NBP_CONTENT},
    {"buffers", (getter)get_buffers, NULL, NULL, NULL},
    {0}};

PyTypeObject nbp_request_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof.kernel._wire.Request",
    .tp_basicsize = sizeof(nbp_request_object),
    .tp_new = request_new,
    .tp_dealloc = (destructor)request_dealloc,
    .tp_getset = attributes,
};

bool nbp_wire_add_requests(PyObject *module) {
    static PyMethodDef functions[] = {{"current_request", current_request, METH_NOARGS, NULL}, {0}};
    PyObject *threading = PyImport_ImportModule("threading");
    active_threads = threading ? PyObject_GetAttrString(threading, "_active") : NULL;
    Py_XDECREF(threading);
    return active_threads && (current = PyContextVar_New("nbprof_request", NULL)) &&
           PyModule_AddObjectRef(module, "request_variable", current) == 0 &&
           PyModule_AddType(module, &nbp_request_type) == 0 &&
           PyModule_AddFunctions(module, functions) == 0;
}
