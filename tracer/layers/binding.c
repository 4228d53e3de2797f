/* What the adapter for torch needs of the layers: nbprof._core.layers. */
#include "tracer/layers/python/layer_probes.h"

#include "tracer/layers/python/collector.h"

static void show_samples(void *function) {
    Py_XDECREF(PyObject_CallNoArgs(function));
}

static PyObject *learn(PyObject *Py_UNUSED(module), PyObject *function) {
    static nbp_torch_layout torch;
    nbp_error error = {0};
    if (!nbp_learnt_torch && nbp_torch_layout_learn(&torch, show_samples, function, &error)) {
        nbp_learnt_torch = &torch;
    }
    return nbp_learnt_torch && !PyErr_Occurred() ? Py_NewRef(Py_None) : nbp_raise(&error);
}

static PyMethodDef functions[] = {{"learn", learn, METH_O, NULL}, {0}};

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
