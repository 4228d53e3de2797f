#include "tracer/recording/python/fork.h"

#include "tracer/recording/python/collectors.h"
#include "tracer/recording/python/lifecycle.h"

#include <pthread.h>

static void silence(void) {
    nbp_threads_after_fork();
    nbp_collectors_after_fork();
}

static PyObject *clean_up(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    nbp_recordings_after_fork();
    Py_RETURN_NONE;
}

bool nbp_fork_watch(PyObject *module) {
    static PyMethodDef definition = {"after_fork", clean_up, METH_NOARGS, NULL};
    PyObject *os = PyImport_ImportModule("os"), *no_arguments = PyTuple_New(0);
    PyObject *add = os ? PyObject_GetAttrString(os, "register_at_fork") : NULL;
    PyObject *keywords =
        add ? Py_BuildValue("{sN}", "after_in_child", PyCFunction_New(&definition, module)) : NULL;
    PyObject *result = keywords ? PyObject_Call(add, no_arguments, keywords) : NULL;
    bool ok = result && (pthread_atfork(NULL, NULL, silence) == 0 || PyErr_NoMemory());
    Py_XDECREF(result);
    Py_XDECREF(keywords);
    Py_XDECREF(add);
    Py_XDECREF(no_arguments);
    Py_XDECREF(os);
    return ok;
}
