#include "tracer/layers/python/layer_names.h"

enum {
    MOST_PATH_DEPTH = 8 /* of containers between a module and its caller */
};

/* Borrowed, or NULL. A module's own __getattr__ is not run. */
static PyObject *member(PyObject *module, PyObject *name) {
    PyObject *members = module == Py_None ? NULL : PyObject_GenericGetDict(module, NULL);
    PyObject *value = members ? PyDict_GetItem(members, name) : NULL;
    Py_XDECREF(members);
    nbp_drop_error();
    return value == Py_None ? NULL : value;
}

/* A new reference, or NULL. A TorchScript module has a wrapper in place of each dict. */
static PyObject *dict_member(PyObject *module, PyObject *name) {
    PyObject *value = member(module, name);
    return value && PyDict_Check(value) ? Py_NewRef(value) : NULL;
}

/* Steals `object`, which may be NULL. Leaves out a leading "torch.". */
static void add_text_of(nbp_label *label, PyObject *object) {
    /* PyObject_Str would run pending signal handlers, whose exceptions belong to the program. */
    PyObject *string =
        !object || PyUnicode_Check(object) ? Py_XNewRef(object) : Py_TYPE(object)->tp_repr(object);
    const char *text = string ? PyUnicode_AsUTF8(string) : NULL;
    nbp_drop_error();
    text = text ? text : "?";
    nbp_label_add(label, text + (strncmp(text, "torch.", strlen("torch.")) ? 0 : strlen("torch.")));
    Py_XDECREF(string);
    Py_XDECREF(object);
}

static void add_tensor(nbp_label *label, PyObject *tensor) {
    if (strstr(Py_TYPE(tensor)->tp_name, "Uninitialized")) {
        nbp_label_add(label, "lazy");
        return;
    }
    add_text_of(label, PyObject_GetAttr(tensor, NBP_WORD("dtype")));
    PyObject *shape = PyObject_GetAttr(tensor, NBP_WORD("shape"));
    nbp_drop_error();
    nbp_label_add(label, "[");
    for (Py_ssize_t at = 0; shape && PyTuple_Check(shape) && at < PyTuple_GET_SIZE(shape); at++) {
        PyObject *size = PyTuple_GET_ITEM(shape, at);
        nbp_label_add(label, at ? ", " : "");
        if (PyLong_CheckExact(size)) {
            nbp_label_add_integer(label, PyLong_AsLongLong(size));
        } else {
            nbp_label_add(label, "?"); /* symbolic */
        }
    }
    nbp_label_add(label, "]");
    Py_XDECREF(shape);
}

static void add_parameters(nbp_label *name, PyObject *parameters) {
    PyObject *key, *tensor;
    const char *separator = "";
    for (Py_ssize_t at = 0; PyDict_Next(parameters, &at, &key, &tensor);) {
        if (tensor != Py_None) {
            Py_INCREF(tensor);
            nbp_label_add(name, separator);
            add_text_of(name, Py_NewRef(key));
            nbp_label_add(name, "=");
            add_tensor(name, tensor);
            Py_DECREF(tensor);
            separator = ", ";
        }
    }
}

static void add_parameters_without_modes(nbp_label *name, PyObject *parameters,
                                         PyObject *disable_modes) {
    PyObject *context = PyObject_CallNoArgs(disable_modes);
    PyObject *entered = context ? PyObject_CallMethodNoArgs(context, NBP_WORD("__enter__")) : NULL;
    if (entered) {
        add_parameters(name, parameters);
        Py_XDECREF(PyObject_CallMethodObjArgs(context, NBP_WORD("__exit__"), Py_None, Py_None,
                                              Py_None, NULL));
    }
    Py_XDECREF(entered);
    Py_XDECREF(context);
    nbp_drop_error();
}

bool nbp_name_module(nbp_label *name, PyObject *module, PyObject *disable_modes) {
    PyObject *children = dict_member(module, NBP_WORD("_modules"));
    PyObject *original = children ? PyDict_GetItem(children, NBP_WORD("_orig_mod")) : NULL;
    bool is_compiled = original || member(module, NBP_WORD("_compiled_call_impl"));
    module = original ? original : module;
    PyObject *parameters = dict_member(module, NBP_WORD("_parameters"));
    nbp_label_set(name, is_compiled ? "compiled " : "");
    add_text_of(name, PyType_GetName(Py_TYPE(module)));
    nbp_label_add(name, "(");
    if (parameters && PyDict_GET_SIZE(parameters)) {
        add_parameters_without_modes(name, parameters, disable_modes);
    }
    nbp_label_add(name, ")");
    Py_XDECREF(parameters);
    Py_XDECREF(children);
    return is_compiled;
}

void nbp_name_compiled_function(nbp_label *name, PyObject *function) {
    PyObject *own = PyObject_GetAttr(function, NBP_WORD("__qualname__"));
    nbp_drop_error();
    nbp_label_set(name, "compiled ");
    add_text_of(name, own ? own : PyType_GetName(Py_TYPE(function)));
}

static void add_step(nbp_label *path, const char *before, PyObject *step) {
    nbp_label_add(path, path->size_bytes ? "." : "");
    nbp_label_add(path, before);
    add_text_of(path, Py_XNewRef(step));
}

/* Fills `steps` with borrowed keys, if `module` is exactly `depth` steps below `ancestor`. */
static bool find_steps(PyObject **steps, PyObject *ancestor, PyObject *module, int depth) {
    if (!depth) {
        return ancestor == module;
    }
    PyObject *children = dict_member(ancestor, NBP_WORD("_modules")), *child;
    bool is_found = false;
    for (Py_ssize_t at = 0; children && !is_found && PyDict_Next(children, &at, steps, &child);) {
        is_found = find_steps(steps + 1, child, module, depth - 1);
    }
    Py_XDECREF(children);
    return is_found;
}

/* The shortest path first: nearly always the module is a child, or is in a child's list. */
bool nbp_add_module_path(nbp_label *path, PyObject *ancestor, PyObject *module) {
    PyObject *steps[MOST_PATH_DEPTH];
    for (int depth = 1; depth <= MOST_PATH_DEPTH; depth++) {
        if (find_steps(steps, ancestor, module, depth)) {
            for (int at = 0; at < depth; at++) {
                add_step(path, "", steps[at]);
            }
            return true;
        }
    }
    return false;
}

void nbp_add_stray_path(nbp_label *path, PyObject *module) {
    PyObject *type = module ? PyType_GetName(Py_TYPE(module)) : Py_NewRef(NBP_WORD("compiled"));
    add_step(path, "<", type);
    nbp_label_add(path, ">");
    Py_XDECREF(type);
}
