/* The layer recording in Python's hands: nbprof._core.layers. Its stub describes each function. */
#include "tracer/cpython/layer_hook.h"
#include "tracer/layers/python/layer_probes.h"

#include "tracer/layers/layers.h"

static nbp_torch_layout torch;
static bool knows_torch, is_open;

static void show_samples(void *function) {
    Py_XDECREF(PyObject_CallNoArgs(function));
}

static PyObject *learn(PyObject *Py_UNUSED(module), PyObject *function) {
    nbp_error error = {0};
    knows_torch = knows_torch || nbp_torch_layout_learn(&torch, show_samples, function, &error);
    return knows_torch && !PyErr_Occurred() ? Py_NewRef(Py_None) : nbp_raise(&error);
}

static PyObject *open_layers(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *disable_modes, *on_compiler;
    if (!PyArg_ParseTuple(arguments, "OO", &disable_modes, &on_compiler)) {
        return NULL;
    }
    if (is_open) {
        Py_RETURN_FALSE;
    }
    is_open = nbp_layer_probes_open(disable_modes, on_compiler);
    return is_open ? Py_NewRef(Py_True) : PyErr_NoMemory();
}

static PyObject *watch(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int role;
    PyObject *code;
    if (!PyArg_ParseTuple(arguments, "iO!", &role, &PyCode_Type, &code)) {
        return NULL;
    }
    if (role < 0 || role >= NBP_LAYER_ROLES) {
        return PyErr_Format(PyExc_ValueError, "there is no role %d", role);
    }
    nbp_layer_probes_watch(role, code);
    Py_RETURN_NONE;
}

static bool is_python_thread(void) {
    return PyGILState_GetThisThreadState();
}

static PyObject *start(PyObject *Py_UNUSED(module), PyObject *arguments) {
    long long most_spans;
    if (!PyArg_ParseTuple(arguments, "L", &most_spans)) {
        return NULL;
    }
    if (!nbp_layers_start(
            &(nbp_layers_settings){knows_torch ? &torch : NULL, most_spans, is_python_thread})) {
        return PyErr_NoMemory();
    }
    nbp_layer_hook_install();
    Py_RETURN_NONE;
}

static PyObject *stop(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    nbp_layers_stop();
    return PyBool_FromLong(nbp_layer_hook_remove());
}

static PyObject *close_layers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    nbp_layer_hook_remove();
    nbp_layers_discard();
    nbp_layer_probes_close();
    is_open = false;
    Py_RETURN_NONE;
}

static PyObject *on_enter(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count) {
    if (count) {
        nbp_layer_probes_enter(given[0]);
    }
    Py_RETURN_NONE;
}

static PyObject *on_leave(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count) {
    if (count) {
        nbp_layer_probes_leave(given[0]);
    }
    Py_RETURN_NONE;
}

static PyObject *on_new_thread(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    nbp_layer_hook_adopt_thread();
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    {"learn", learn, METH_O, NULL},
    {"open", open_layers, METH_VARARGS, NULL},
    {"watch", watch, METH_VARARGS, NULL},
    {"start", start, METH_VARARGS, NULL},
    {"stop", stop, METH_NOARGS, NULL},
    {"close", close_layers, METH_NOARGS, NULL},
    {"on_enter", NBP_METHOD(on_enter), METH_FASTCALL, NULL},
    {"on_leave", NBP_METHOD(on_leave), METH_FASTCALL, NULL},
    {"on_new_thread", on_new_thread, METH_VARARGS, NULL},
    {0},
};

PyObject *nbp_layers_module(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.layers",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddIntConstant(module, "CALLS_MODULE", NBP_CALLS_MODULE) < 0 ||
                   PyModule_AddIntConstant(module, "CALLS_COMPILED", NBP_CALLS_COMPILED) < 0 ||
                   PyModule_AddIntConstant(module, "COMPILES", NBP_COMPILES) < 0 ||
                   PyModule_AddIntConstant(module, "LOADS_COMPILER", NBP_LOADS_COMPILER) < 0)) {
        Py_CLEAR(module);
    }
    return module;
}
