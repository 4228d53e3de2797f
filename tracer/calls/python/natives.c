#include "tracer/calls/python/natives.h"

#include "base/array.h"
#include "base/names.h"

typedef enum {
    CALL,
    INIT,
    SELF,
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
        "__call__",    "__init__",     "__self__", "__getattr__", "__getattribute__",
        "__wrapped__", "__qualname__", "__name__", "__module__",  "."};
    static PyObject *names[ATTRIBUTE_COUNT];
    if (!names[which] && !(names[which] = PyUnicode_InternFromString(texts[which]))) {
        PyErr_Clear();
        return Py_None; /* which no lookup finds */
    }
    return names[which];
}

static bool would_run_python(PyObject *object, attribute which) {
    PyObject *found = _PyType_Lookup(Py_TYPE(object), name_of(which));
    return found && Py_TYPE(found)->tp_descr_get &&
           (Py_IS_TYPE(found, &PyProperty_Type) ||
            !PyType_HasFeature(Py_TYPE(found), Py_TPFLAGS_IMMUTABLETYPE));
}

/* A new reference, or NULL. */
static PyObject *get(PyObject *object, attribute which) {
    PyObject *value = NULL;
    if (!would_run_python(object, which) &&
        PyObject_GetOptionalAttr(object, name_of(which), &value) < 0) {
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

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Native types whose objects only pass a call on, by the start of their names. */
static bool is_forwarder(const PyTypeObject *type) {
    static const char *const forwarders[] = {"functools.",    "weakref.",     "operator.",
                                             "types.",        "staticmethod", "wrapper_descriptor",
                                             "instancemethod"};
    for (size_t at = 0; at < NBP_COUNT(forwarders); at++) {
        if (starts_with(type->tp_name, forwarders[at])) {
            return true;
        }
    }
    return false;
}

static const PyTypeObject *type_that_calls(PyTypeObject *type) {
    return PyDescr_TYPE(_PyType_Lookup(type, name_of(CALL)));
}

/* Those of ufuncs, and of the functions of Cython, nanobind, ctypes, numba and JAX. Asking their
 * objects for their names runs no Python code. */
static bool is_native_callable_type(PyTypeObject *type) {
    return type != &PyFunction_Type && is_native_slot(type, CALL) &&
           is_native_slot(type, GETATTRIBUTE) && !_PyType_Lookup(type, name_of(GETATTR)) &&
           !is_forwarder(type_that_calls(type));
}

/* numpy puts the same kind of object around either kind of function. */
static bool dispatches_to_python(PyObject *callable) {
    if (!strstr(type_that_calls(Py_TYPE(callable))->tp_name, "._ArrayFunctionDispatcher")) {
        return false;
    }
    PyObject *wrapped = get(callable, WRAPPED);
    bool wraps_python = wrapped && !PyCFunction_Check(wrapped);
    Py_XDECREF(wrapped);
    return wraps_python;
}

/* A native type's special method, bound to an object, as in each `super().__init__()`. */
static bool is_method_wrapper(PyObject *callable) {
    static const PyTypeObject *type;
    if (!type && strcmp(Py_TYPE(callable)->tp_name, "method-wrapper") == 0 &&
        !PyType_HasFeature(Py_TYPE(callable), Py_TPFLAGS_HEAPTYPE)) {
        type = Py_TYPE(callable);
    }
    return Py_TYPE(callable) == type;
}

/* For `super().__call__` in the Python subclass of a native type, as numba.vectorize makes: the
 * object that is called. Borrowed, and NULL for any other callable. */
static PyObject *called_through(PyObject *callable) {
    static PyObject *getter;
    if (!is_method_wrapper(callable) ||
        !(getter || (getter = _PyType_Lookup(Py_TYPE(callable), name_of(SELF))))) {
        return NULL;
    }
    PyObject *self = Py_TYPE(getter)->tp_descr_get(getter, callable, NULL);
    bool can_be_asked = self && Py_TYPE(self)->tp_call && !PyType_Check(self) &&
                        PyType_HasFeature(Py_TYPE(self), Py_TPFLAGS_HEAPTYPE) &&
                        is_native_slot(Py_TYPE(self), GETATTRIBUTE) &&
                        !_PyType_Lookup(Py_TYPE(self), name_of(GETATTR));
    PyObject *name = can_be_asked ? get_string(callable, NAME) : NULL;
    bool is_call = name && PyUnicode_CompareWithASCIIString(name, "__call__") == 0;
    Py_XDECREF(name);
    Py_XDECREF(self);
    return is_call ? self : NULL;
}

/* One without a name, such as a bare function pointer, goes by its type's. */
static uintptr_t key_by_name(PyObject *callable) {
    PyObject *called = called_through(callable);
    if (!called && (is_method_wrapper(callable) || dispatches_to_python(callable))) {
        return 0;
    }
    callable = called ? called : callable;
    PyObject *name = get_name(callable), *module = get_string(callable, MODULE);
    uintptr_t type_hash = name && module ? 0 : nbp_names_hash(Py_TYPE(callable)->tp_name);
    uintptr_t key = (name ? (uintptr_t)PyObject_Hash(name) : 0) * 31 +
                    (module ? (uintptr_t)PyObject_Hash(module) : 0) + type_hash * 2;
    Py_XDECREF(name);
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

/* Whether the module that `member` says it is from holds `callable` under its name. */
static bool is_held_by_module_of(PyObject *member, PyObject *callable) {
    PyObject *module = get_string(member, MODULE), *name = get_name(callable);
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
        Py_CLEAR(named->slots[at].proof);
    }
}

static PyObject *proof_of(PyObject *callable) {
    if (PyType_SUPPORTS_WEAKREFS(Py_TYPE(callable))) {
        return nbp_weak_reference(callable, NULL);
    }
    return is_held_by_module_of(callable, callable) ? Py_NewRef(callable) : NULL;
}

static bool is_proved(const struct nbp_named_native *slot) {
    return slot->proof &&
           (slot->proof == slot->callable || nbp_refers_to(slot->proof, slot->callable));
}

/* Python gives a type a new version tag when it changes, and never gives out the same one twice. */
static bool has_rowless_type(nbp_named_natives *named, PyObject *callable) {
    PyTypeObject *type = Py_TYPE(callable);
    unsigned tag = type->tp_version_tag, *slot = &named->rowless_types[tag % NBP_ROWLESS_TYPES];
    if (tag && *slot == tag) {
        return true;
    }
    bool is_rowless = !is_method_wrapper(callable) && !is_native_callable_type(type);
    *slot = is_rowless ? tag : *slot;
    return is_rowless;
}

static uintptr_t remembered_key(nbp_named_natives *named, PyObject *callable) {
    uint64_t mixed = (uintptr_t)callable * UINT64_C(0x9e3779b97f4a7c15);
    struct nbp_named_native *slot = &named->slots[mixed >> (64 - NBP_NAMED_NATIVE_BITS)];
    if (slot->callable == callable && is_proved(slot)) {
        return slot->key;
    }
    if (has_rowless_type(named, callable)) {
        return 0;
    }
    uintptr_t key = key_by_name(callable);
    bool has_no_proof = slot->callable == callable && !slot->proof; /* as we found last time */
    if ((key || !is_method_wrapper(callable)) && !has_no_proof && !is_proved(slot)) {
        Py_XSETREF(slot->proof, proof_of(callable));
        slot->callable = callable;
        slot->key = key;
    }
    return key;
}

/* The classes of pybind11 and nanobind are mutable, and have metaclasses of their own. */
static bool is_native_type(PyTypeObject *type) {
    if (PyType_HasFeature(type, Py_TPFLAGS_IMMUTABLETYPE)) {
        return true;
    }
    PyObject *init = PyType_CheckExact(type) ? NULL : _PyType_Lookup(type, name_of(INIT));
    return init && !PyFunction_Check(init) &&
           (PyInstanceMethod_Check(init) || starts_with(Py_TYPE(init)->tp_name, "nanobind."));
}

uintptr_t nbp_native_key(nbp_named_natives *named, PyObject *callable) {
    if (PyType_Check(callable)) {
        return is_native_type((PyTypeObject *)callable) ? (uintptr_t)callable : 0;
    }
    uintptr_t key = nbp_builtin_key(callable);
    return key ? key : remembered_key(named, callable);
}

/* pybind11 and PyO3 allocate a function's definition, and give it a `self` that owns that. */
static bool owns_its_definition(PyObject *callable) {
    PyObject *self = PyCFunction_Check(callable) ? ((PyCFunctionObject *)callable)->m_self : NULL;
    return self && (PyCapsule_CheckExact(self) ||
                    strstr(Py_TYPE(self)->tp_name, "pybind11_detail_function_record"));
}

PyObject *nbp_native_key_owner(PyObject *callable) {
    return PyType_Check(callable) || owns_its_definition(callable) ? callable : NULL;
}

bool nbp_native_is_ours(PyObject *callable) {
    if (!PyCFunction_Check(callable)) {
        return starts_with(Py_TYPE(callable)->tp_name, "nbprof._core.");
    }
    PyObject *module = ((PyCFunctionObject *)callable)->m_module;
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

/* pybind11 names a method's class only in its docstring: "area(self: shapes.Circle) -> float". */
static void add_documented_class(nbp_text *name, const char *doc) {
    static const char before[] = "(self: ";
    const char *start = doc ? strstr(doc, before) : NULL;
    if (start) {
        start += strlen(before);
        nbp_text_format(name, "%.*s", (int)strcspn(start, ",)"), start);
    }
}

static void name_function(PyObject *callable, nbp_text *name) {
    const PyCFunctionObject *function = (const PyCFunctionObject *)callable;
    if (owns_its_definition(callable)) {
        add_documented_class(name, function->m_ml->ml_doc);
    }
    if (!name->size_bytes) {
        add_part(name, get_string(callable, MODULE));
    }
    if (!name->size_bytes && function->m_self && PyModule_Check(function->m_self)) {
        add_part(name, get_string(function->m_self, NAME));
    } else if (!name->size_bytes && function->m_self) {
        nbp_text_add(name, defining_type(function)->tp_name);
    }
    const char *own_name = function->m_ml->ml_name;
    nbp_text_format(name, name->size_bytes ? ".%s" : "%s", *own_name ? own_name : "<unnamed>");
}

/* One that names no module, such as SciPy's `erf`, is "erf (numpy.ufunc)": it is not numpy's. */
static void name_object(PyObject *callable, nbp_text *name) {
    PyObject *type = (PyObject *)Py_TYPE(callable);
    PyObject *module = get_string(callable, MODULE), *own_name = get_name(callable);
    if (!module && (!own_name || is_held_by_module_of(type, callable))) {
        module = get_string(type, MODULE);
    }
    add_part(name, module);
    add_part(name, own_name ? own_name : get_name(type));
    if (!own_name) {
        nbp_text_add(name, ".__call__");
    } else if (!module) {
        nbp_text_format(name, " (%s)", Py_TYPE(callable)->tp_name);
    }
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
        PyObject *called = called_through(callable);
        name_object(called ? called : callable, name);
    }
}

/* Python code that one of these calls is an event of its own. `isinstance` and `dict.get` are often
 * as quick, but not always. */
bool nbp_native_is_trivial(const char *name) {
    static const char *const names[] = {"builtins.len", "builtins.id",       "builtins.type",
                                        "builtins.ord", "builtins.callable", "list.append"};
    for (size_t at = 0; at < NBP_COUNT(names); at++) {
        if (strcmp(name, names[at]) == 0) {
            return true;
        }
    }
    return false;
}
