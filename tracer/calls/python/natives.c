#include "tracer/calls/python/natives.h"

#include "base/array.h"

typedef enum {
    CALL,
    GETATTR,
    GETATTRIBUTE,
    WRAPPED,
    QUALNAME,
    NAME,
    MODULE,
    DOT,
    ATTRIBUTE_COUNT
} attribute;

static PyObject *name_of(attribute which) {
    static const char *const texts[ATTRIBUTE_COUNT] = {
        "__call__",     "__getattr__", "__getattribute__", "__wrapped__",
        "__qualname__", "__name__",    "__module__",       "."};
    static PyObject *names[ATTRIBUTE_COUNT];
    if (!names[which] && !(names[which] = PyUnicode_InternFromString(texts[which]))) {
        PyErr_Clear();
        return Py_None; /* which no lookup finds */
    }
    return names[which];
}

/* A new reference, or NULL. */
static PyObject *get(PyObject *object, attribute which) {
    PyObject *value;
    if (PyObject_GetOptionalAttr(object, name_of(which), &value) < 0) {
        PyErr_Clear();
    }
    return value;
}

static PyObject *get_string(PyObject *object, attribute which) {
    PyObject *value = get(object, which);
    if (value && !PyUnicode_CheckExact(value)) {
        Py_CLEAR(value);
    }
    return value;
}

static PyObject *get_name(PyObject *object) {
    PyObject *name = get_string(object, QUALNAME);
    return name ? name : get_string(object, NAME);
}

static bool is_native_slot(PyTypeObject *type, attribute which) {
    PyObject *slot = _PyType_Lookup(type, name_of(which));
    return slot && Py_IS_TYPE(slot, &PyWrapperDescr_Type);
}

/* Ufuncs, and the functions of Cython, nanobind and ctypes. Asking them runs no Python code. */
static bool is_named_native(PyObject *callable) {
    PyTypeObject *type = Py_TYPE(callable);
    if (PyFunction_Check(callable) || PyWeakref_CheckProxy(callable) ||
        type == &PyWrapperDescr_Type || strcmp(type->tp_name, "method-wrapper") == 0 ||
        !is_native_slot(type, CALL) || !is_native_slot(type, GETATTRIBUTE) ||
        _PyType_Lookup(type, name_of(GETATTR))) {
        return false;
    }
    PyObject *wrapped = get(callable, WRAPPED);
    bool is_native = !wrapped || PyCFunction_Check(wrapped);
    Py_XDECREF(wrapped);
    return is_native;
}

static uintptr_t key_by_name(PyObject *callable) {
    PyObject *name = is_named_native(callable) ? get_name(callable) : NULL;
    if (!name) {
        return 0;
    }
    PyObject *module = get_string(callable, MODULE);
    uintptr_t key = (uintptr_t)PyObject_Hash(name) * 31 +
                    (module ? (uintptr_t)PyObject_Hash(module) : (uintptr_t)Py_TYPE(callable));
    Py_DECREF(name);
    Py_XDECREF(module);
    return key | 1; /* never the address of anything */
}

/* Borrows the result, which may be NULL. Runs no Python code. */
static PyObject *member_of(PyObject *owner, PyObject *name) {
    if (owner && PyModule_Check(owner)) {
        return PyDict_GetItem(PyModule_GetDict(owner), name);
    }
    return owner && PyType_Check(owner) ? _PyType_Lookup((PyTypeObject *)owner, name) : NULL;
}

static bool is_held_by_its_module(PyObject *callable) {
    PyObject *module = get_string(callable, MODULE), *name = get_name(callable);
    PyObject *parts = module && name ? PyUnicode_Split(name, name_of(DOT), -1) : NULL;
    PyObject *found = parts ? PyDict_GetItem(PyImport_GetModuleDict(), module) : NULL;
    for (Py_ssize_t at = 0; found && at < PyList_GET_SIZE(parts); at++) {
        found = member_of(found, PyList_GET_ITEM(parts, at));
    }
    PyErr_Clear();
    Py_XDECREF(module);
    Py_XDECREF(name);
    Py_XDECREF(parts);
    return found == callable;
}

void nbp_named_natives_free(nbp_named_natives *named) {
    for (size_t at = 0; at < NBP_COUNT(named->slots); at++) {
        if (named->slots[at].key) {
            Py_DECREF(named->slots[at].callable);
        }
    }
}

static uintptr_t remembered_key(nbp_named_natives *named, PyObject *callable) {
    uint64_t mixed = (uintptr_t)callable * UINT64_C(0x9e3779b97f4a7c15);
    struct nbp_named_native *slot = &named->slots[mixed >> (64 - NBP_NAMED_NATIVE_BITS)];
    if (slot->callable == callable && slot->key) {
        return slot->key;
    }
    uintptr_t key = key_by_name(callable);
    if (key && !slot->key && slot->callable != callable) {
        slot->key = is_held_by_its_module(callable) ? key : 0;
        slot->callable = slot->key ? Py_NewRef(callable) : callable;
    }
    return key;
}

uintptr_t nbp_native_key(nbp_named_natives *named, PyObject *callable) {
    if (PyType_Check(callable)) {
        return PyType_HasFeature((PyTypeObject *)callable, Py_TPFLAGS_IMMUTABLETYPE)
                   ? (uintptr_t)callable
                   : 0;
    }
    uintptr_t key = nbp_builtin_key(callable);
    return key ? key : remembered_key(named, callable);
}

bool nbp_native_is_ours(PyObject *callable) {
    PyObject *module =
        PyCFunction_Check(callable) ? ((PyCFunctionObject *)callable)->m_module : NULL;
    return module && PyUnicode_Check(module) &&
           PyUnicode_CompareWithASCIIString(module, "nbprof._core.tracer") == 0;
}

/* Steals `string`, which may be NULL. */
static void add_part(nbp_text *name, PyObject *string) {
    if (string) {
        PyObject *owner;
        nbp_text_format(name, name->size_bytes ? ".%s" : "%s", nbp_utf8(string, &owner));
        Py_XDECREF(owner);
        Py_DECREF(string);
    }
}

/* The class that defines a bound method, which is not always the class of its object. */
static PyTypeObject *defining_type(const PyCFunctionObject *function) {
    PyObject *self = function->m_self;
    PyObject *name = PyUnicode_FromString(function->m_ml->ml_name);
    PyObject *found = name ? _PyType_Lookup(Py_TYPE(self), name) : NULL;
    PyErr_Clear();
    Py_XDECREF(name);
    if (found && Py_IS_TYPE(found, &PyMethodDescr_Type)) {
        return PyDescr_TYPE(found);
    }
    return PyType_Check(self) ? (PyTypeObject *)self : Py_TYPE(self);
}

static void name_function(PyObject *callable, nbp_text *name) {
    const PyCFunctionObject *function = (const PyCFunctionObject *)callable;
    add_part(name, get_string(callable, MODULE));
    if (!name->size_bytes && function->m_self && PyModule_Check(function->m_self)) {
        add_part(name, get_string(function->m_self, NAME));
    } else if (!name->size_bytes && function->m_self) {
        nbp_text_add(name, defining_type(function)->tp_name);
    }
    nbp_text_format(name, name->size_bytes ? ".%s" : "%s", function->m_ml->ml_name);
}

void nbp_native_name(PyObject *callable, nbp_text *name) {
    if (PyCFunction_Check(callable)) {
        name_function(callable, name);
    } else if (Py_IS_TYPE(callable, &PyMethodDescr_Type)) {
        nbp_text_format(name, "%s.%s", PyDescr_TYPE(callable)->tp_name,
                        ((PyMethodDescrObject *)callable)->d_method->ml_name);
    } else if (PyType_Check(callable)) {
        const char *type_name = ((PyTypeObject *)callable)->tp_name;
        nbp_text_format(name, strchr(type_name, '.') ? "%s" : "builtins.%s", type_name);
    } else {
        PyObject *module = get_string(callable, MODULE);
        add_part(name, module ? module : get_string((PyObject *)Py_TYPE(callable), MODULE));
        add_part(name, get_name(callable));
    }
}
