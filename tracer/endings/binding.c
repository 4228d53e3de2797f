/* Saving profiles when the process ends suddenly: nbprof._core.endings. Its stub describes each
 * function. */
#include "tracer/endings/python/exits.h"
#include "tracer/endings/python/rescue.h"
#include "tracer/endings/python/signals.h"

static PyObject *watch(PyObject *Py_UNUSED(module), PyObject *save) {
    if (!nbp_rescue_is_set()) {
        nbp_signals_catch();
        nbp_exits_redirect(true);
    }
    nbp_rescue_set(save);
    Py_RETURN_NONE;
}

static PyObject *unwatch(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    nbp_signals_act();
    if (nbp_rescue_is_set()) {
        nbp_rescue_set(NULL);
        nbp_exits_redirect(false);
        nbp_signals_release();
    }
    Py_RETURN_NONE;
}

static PyObject *call_undisturbed(PyObject *Py_UNUSED(module), PyObject *function) {
    nbp_signals_act();
    if (!nbp_rescue_is_set() || nbp_rescue_is_running()) {
        return PyObject_CallNoArgs(function);
    }
    nbp_signals_defer();
    PyObject *result = PyObject_CallNoArgs(function);
    nbp_signals_resume();
    return result;
}

PyObject *nbp_endings_module(void) {
    static PyMethodDef functions[] = {{"watch", watch, METH_O, NULL},
                                      {"unwatch", unwatch, METH_NOARGS, NULL},
                                      {"call_undisturbed", call_undisturbed, METH_O, NULL},
                                      {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.endings",
                                     .m_size = -1, .m_methods = functions};
    return PyModule_Create(&definition);
}
