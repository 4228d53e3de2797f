/* Calls during which SIGINT raises KeyboardInterrupt, or is held back.
 *
 * They are C so that no bytecode runs between the call's end and the handler's return: an interrupt
 * there would strike the kernel itself, and cost a request its reply. */
#include "kernel/python/wire.h"

#include <signal.h>

static PyObject *set_handler, *raising_handler, *holding_handler;
static bool is_held;

/* Returns the handler before, or raises. */
static PyObject *install(PyObject *handler) {
    PyObject *before = PyObject_CallFunction(set_handler, "iO", SIGINT, handler);
    if (before && PyCallable_Check(handler)) {
        nbp_wire_attach_reminder();
    }
    return before;
}

/* Changing the handler first runs the old one for a signal that is pending. That one is too late
 * for the call, and is dropped. */
static void restore(PyObject *handler) {
    PyObject *type, *value, *traceback, *done;
    PyErr_Fetch(&type, &value, &traceback);
    while (!(done = install(handler)) && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        PyErr_Clear();
    }
    Py_XDECREF(done);
    PyErr_Restore(type, value, traceback);
}

static PyObject *interruptibly(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                               Py_ssize_t count) {
    if (count < 2) {
        return PyErr_Format(PyExc_TypeError, "interruptibly() takes a handler and a function");
    }
    PyObject *before = install(raising_handler);
    PyObject *result =
        before ? PyObject_Vectorcall(arguments[1], arguments + 2, (size_t)count - 2, NULL) : NULL;
    restore(arguments[0]);
    Py_XDECREF(before);
    return result;
}

static PyObject *hold(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    is_held = true;
    Py_RETURN_NONE;
}

static PyObject *uninterruptibly(PyObject *Py_UNUSED(module), PyObject *function) {
    PyObject *before = PyObject_CallFunction(set_handler, "iO", SIGINT, holding_handler);
    if (!before) {
        if (!PyErr_ExceptionMatches(PyExc_ValueError)) {
            return NULL;
        }
        PyErr_Clear(); /* not the main thread, so no interrupt comes here */
        return PyObject_CallNoArgs(function);
    }
    PyObject *result = PyObject_CallNoArgs(function);
    restore(before);
    Py_DECREF(before);
    if (is_held) {
        is_held = false;
        PyErr_SetInterrupt();
    }
    return result;
}

bool nbp_wire_add_interrupts(PyObject *module) {
    static PyMethodDef holding = {"hold", hold, METH_VARARGS, NULL};
    static PyMethodDef functions[] = {
        {"interruptibly", NBP_METHOD(interruptibly), METH_FASTCALL, NULL},
        {"uninterruptibly", uninterruptibly, METH_O, NULL},
        {0}};
    PyObject *signals = PyImport_ImportModule("_signal");
    bool found = signals && (set_handler = PyObject_GetAttrString(signals, "signal")) &&
                 (raising_handler = PyObject_GetAttrString(signals, "default_int_handler")) &&
                 (holding_handler = PyCFunction_New(&holding, NULL));
    Py_XDECREF(signals);
    return found && PyModule_AddFunctions(module, functions) == 0;
}
