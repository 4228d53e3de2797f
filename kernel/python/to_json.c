/* Python values as JSON, written straight into the frame that will be sent. */
#include "kernel/python/wire.h"

#include <math.h>

#include "base/json_write.h"

enum {
    MAX_DEPTH = 1000
};

static bool add_value(nbp_text *json, PyObject *value, int depth);

const char *nbp_wire_utf8(PyObject *string, PyObject **owner, size_t *size_bytes) {
    if (PyUnicode_Check(string) && PyUnicode_IS_COMPACT_ASCII(string)) {
        *owner = Py_NewRef(string);
        *size_bytes = (size_t)PyUnicode_GET_LENGTH(string);
        return PyUnicode_DATA(string);
    }
    if (!(*owner = PyUnicode_AsEncodedString(string, "utf-8", "backslashreplace"))) {
        return NULL;
    }
    *size_bytes = (size_t)PyBytes_GET_SIZE(*owner);
    return PyBytes_AS_STRING(*owner);
}

/* Steals `string`, which may be NULL. */
static bool add_string(nbp_text *json, PyObject *string, bool quoted) {
    PyObject *owner = NULL;
    size_t size_bytes;
    const char *bytes = string ? nbp_wire_utf8(string, &owner, &size_bytes) : NULL;
    if (bytes) {
        (quoted ? nbp_json_quote : nbp_text_append)(json, bytes, size_bytes);
    }
    Py_XDECREF(owner);
    Py_XDECREF(string);
    return bytes;
}

/* JSON's keys are strings, so any other is given as the text of its JSON, or else of itself. */
static bool add_key(nbp_text *json, PyObject *key) {
    if (key == Py_None || PyBool_Check(key)) {
        nbp_text_add(json, key == Py_None ? "\"null\"" : key == Py_True ? "\"true\"" : "\"false\"");
        return true;
    }
    return add_string(json, PyUnicode_Check(key) ? Py_NewRef(key) : PyObject_Str(key), true);
}

/* Works on a copy, because converting a value runs Python code, which may change the original. */
static bool add_container(nbp_text *json, PyObject *container, int depth) {
    bool is_dict = PyDict_Check(container);
    PyObject *items = is_dict ? PyMapping_Items(container) : PySequence_List(container);
    bool added = items;
    nbp_text_add(json, is_dict ? "{" : "[");
    for (Py_ssize_t at = 0; added && at < PyList_GET_SIZE(items); at++) {
        PyObject *key, *value = PyList_GET_ITEM(items, at);
        nbp_text_add(json, at ? "," : "");
        if (is_dict) {
            added = PyArg_UnpackTuple(value, "item", 2, 2, &key, &value) && add_key(json, key);
            nbp_text_add(json, ":");
        }
        added = added && add_value(json, value, depth + 1);
    }
    nbp_text_add(json, is_dict ? "}" : "]");
    Py_XDECREF(items);
    return added;
}

static bool add_converted(nbp_text *json, PyObject *value, int depth) {
    PyObject *module = PyImport_ImportModule("nbprof.kernel._plain");
    PyObject *plain = module ? PyObject_CallMethod(module, "to_plain", "(O)", value) : NULL;
    bool added = plain && add_value(json, plain, depth + 1);
    Py_XDECREF(plain);
    Py_XDECREF(module);
    return added;
}

static bool add_value(nbp_text *json, PyObject *value, int depth) {
    bool added = true;
    if (PyUnicode_Check(value)) {
        added = add_string(json, Py_NewRef(value), true);
    } else if (value == Py_None || PyBool_Check(value)) {
        nbp_text_add(json, value == Py_None ? "null" : value == Py_True ? "true" : "false");
    } else if (PyLong_Check(value)) {
        added = add_string(json, PyLong_Type.tp_repr(value), false);
    } else if (PyFloat_Check(value)) {
        /* JSON has no NaN or infinity. Front ends get "nan" and "inf" from other kernels too. */
        added = add_string(json, PyFloat_Type.tp_repr(value), !isfinite(PyFloat_AS_DOUBLE(value)));
    } else if (depth > MAX_DEPTH) {
        added = PyErr_Format(PyExc_RecursionError,
                             "a value to be sent holds itself, or nests deeper than %d levels",
                             MAX_DEPTH);
    } else if (PyDict_Check(value) || PyList_Check(value) || PyTuple_Check(value)) {
        added = add_container(json, value, depth);
    } else {
        added = add_converted(json, value, depth);
    }
    return added;
}

bool nbp_wire_to_json(nbp_text *json, PyObject *value) {
    return add_value(json, value, 0) && (!json->failed || PyErr_NoMemory());
}
