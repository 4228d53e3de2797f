/* The extension module nbprof._core. Each folder's binding file is one submodule of it. */
#include "tracer/cpython/exclusion.h"

/* The build lists the folders that have a binding file, as NBP_BINDING(folder) rows. */
#define NBP_BINDING(folder) PyObject *nbp_##folder##_module(void);
#include "bindings.inc"
#undef NBP_BINDING

/* Steals `submodule`. */
static bool add(PyObject *module, const char *name, PyObject *submodule) {
    bool added =
        submodule && nbp_exclusion_cover(submodule) &&
        PyModule_AddObjectRef(module, name, submodule) == 0 &&
        PyDict_SetItemString(PyImport_GetModuleDict(), PyModule_GetName(submodule), submodule) == 0;
    Py_XDECREF(submodule);
    return added;
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && !nbp_exclusion_cover(module)) {
        Py_CLEAR(module);
    }
#define NBP_BINDING(folder)                                                                        \
    if (module && !add(module, #folder, nbp_##folder##_module())) {                                \
        Py_CLEAR(module);                                                                          \
    }
#include "bindings.inc"
    return module;
}
