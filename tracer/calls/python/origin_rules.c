#include "tracer/calls/python/origin_rules.h"

bool nbp_origins_add_from_python(nbp_origins *origins, PyObject *rules) {
    bool ok = true;
    for (Py_ssize_t at = 0; ok && at < PyList_GET_SIZE(rules); at++) {
        PyObject *prefix, *owner = NULL;
        int origin;
        ok = PyArg_ParseTuple(PyList_GET_ITEM(rules, at), "Ui", &prefix, &origin) &&
             (nbp_origins_add(origins, nbp_utf8(prefix, &owner), origin) || PyErr_NoMemory());
        Py_XDECREF(owner);
    }
    return ok;
}
