/* The extension module nbprof.kernel._wire, and the kernel's start and end. */
#include "kernel/python/wire.h"

#include "kernel/log.h"
#include "kernel/murmur.h"

static nbp_kernel kernel;
nbp_kernel *nbp_wire_kernel;

bool nbp_wire_require_kernel(void) {
    if (!nbp_wire_kernel) {
        PyErr_SetString(PyExc_RuntimeError, "this process is not connected to a notebook");
    }
    return nbp_wire_kernel;
}

static void forget_kernel(void) {
    nbp_wire_kernel = NULL;
}

/* From C's exit, so that the last words of Python and of a library that exits are delivered. */
static void close_kernel(void) {
    if (nbp_wire_kernel) {
        nbp_kernel_close(nbp_wire_kernel);
    }
}

static PyObject *open_kernel(PyObject *Py_UNUSED(module), PyObject *argument) {
    static bool tried;
    if (tried) {
        return PyErr_Format(PyExc_RuntimeError, "a process can hold only one kernel");
    }
    PyObject *path;
    if (!PyUnicode_FSConverter(argument, &path)) {
        return NULL;
    }
    tried = true;
    nbp_error error = {0};
    bool opened = nbp_kernel_open(&kernel, PyBytes_AS_STRING(path), &error);
    Py_DECREF(path);
    if (!opened) {
        return nbp_raise(&error);
    }
    nbp_wire_kernel = &kernel;
    pthread_atfork(NULL, NULL, forget_kernel);
    atexit(close_kernel);
    return nbp_wire_open_reminder() ? PyLong_FromLong(kernel.crash_descriptor) : NULL;
}

static PyObject *listen_with(PyObject *Py_UNUSED(module), PyObject *info) {
    nbp_text json = {0};
    nbp_error error = {0};
    bool started = nbp_wire_require_kernel() && nbp_wire_to_json(&json, info) &&
                   nbp_kernel_listen(nbp_wire_kernel, &json, &error);
    nbp_text_free(&json);
    return started ? Py_NewRef(Py_None) : nbp_raise(&error);
}

static PyObject *stop(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    if (nbp_wire_kernel) {
        nbp_lifetime_stop(&nbp_wire_kernel->lifetime);
    }
    Py_RETURN_NONE;
}

static PyObject *remove_at_shutdown(PyObject *Py_UNUSED(module), PyObject *argument) {
    PyObject *path;
    if (!PyUnicode_FSConverter(argument, &path)) {
        return NULL;
    }
    nbp_remove_at_shutdown(PyBytes_AS_STRING(path));
    Py_DECREF(path);
    Py_RETURN_NONE;
}

static PyObject *is_connected(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    return PyBool_FromLong(nbp_wire_kernel != NULL);
}

static PyObject *session_id(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    return PyUnicode_FromString(kernel.session.id);
}

static PyObject *new_id(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    char id[NBP_ID_CAPACITY];
    nbp_session_new_id(&kernel.session, id);
    return PyUnicode_FromString(id);
}

static PyObject *log_line(PyObject *Py_UNUSED(module), PyObject *line) {
    PyObject *owner;
    size_t size_bytes;
    const char *bytes = nbp_wire_utf8(line, &owner, &size_bytes);
    if (!bytes) {
        return NULL;
    }
    nbp_log("%s", bytes);
    Py_DECREF(owner);
    Py_RETURN_NONE;
}

static PyObject *to_json(PyObject *Py_UNUSED(module), PyObject *value) {
    nbp_text json = {0};
    PyObject *bytes = nbp_wire_to_json(&json, value)
                          ? PyBytes_FromStringAndSize(json.bytes, (Py_ssize_t)json.size_bytes)
                          : NULL;
    nbp_text_free(&json);
    return bytes;
}

static PyObject *murmur2(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *bytes;
    Py_ssize_t size_bytes;
    unsigned seed;
    if (!PyArg_ParseTuple(arguments, "y#I", &bytes, &size_bytes, &seed)) {
        return NULL;
    }
    return PyLong_FromUnsignedLong(nbp_murmur2(bytes, (size_t)size_bytes, seed));
}

PyMODINIT_FUNC PyInit__wire(void) {
    static PyMethodDef functions[] = {{"open", open_kernel, METH_O, NULL},
                                      {"listen", listen_with, METH_O, NULL},
                                      {"stop", stop, METH_NOARGS, NULL},
                                      {"is_connected", is_connected, METH_NOARGS, NULL},
                                      {"log", log_line, METH_O, NULL},
                                      {"to_json", to_json, METH_O, NULL},
                                      {"remove_at_shutdown", remove_at_shutdown, METH_O, NULL},
                                      {"murmur2", murmur2, METH_VARARGS, NULL},
                                      {"session_id", session_id, METH_NOARGS, NULL},
                                      {"new_id", new_id, METH_NOARGS, NULL},
                                      {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof.kernel._wire",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED) != 0) {
        Py_CLEAR(module);
    }
#endif
    if (module &&
        !(PyModule_AddStringConstant(module, "PROTOCOL_VERSION", NBP_PROTOCOL_VERSION) == 0 &&
          PyModule_AddStringConstant(module, "VERSION", NBP_VERSION) == 0 &&
          nbp_wire_add_requests(module) && nbp_wire_add_lanes(module) &&
          nbp_wire_add_output(module) && nbp_wire_add_input(module) &&
          nbp_wire_add_outlet(module) && nbp_wire_add_interrupts(module) &&
          nbp_wire_add_handover(module))) {
        Py_CLEAR(module);
    }
    return module;
}
