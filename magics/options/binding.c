/* nbprof._core.options: the option tables, their checks and the flag parser. Needs the GIL. */
#include "tracer/profile/binding.h"

#include "magics/options/check.h"
#include "magics/options/help.h"
#include "magics/options/parse.h"

static const char *const kind_names[] = {
    [NBP_OPTION_SWITCH] = "switch",     [NBP_OPTION_INTEGER] = "integer",
    [NBP_OPTION_PERCENT] = "percent",   [NBP_OPTION_CHOICE] = "choice",
    [NBP_OPTION_PATH] = "path",         [NBP_OPTION_NAMES] = "names",
    [NBP_OPTION_RANKS] = "ranks",       [NBP_OPTION_STEP] = "step",
    [NBP_OPTION_SETTINGS] = "settings", [NBP_OPTION_PRESET] = "preset",
    [NBP_OPTION_OBJECT] = "object",
};

static PyObject *value_to_python(const nbp_value *value) {
    switch (value->type) {
    case NBP_VALUE_BOOL:
        return PyBool_FromLong(value->integer);
    case NBP_VALUE_INTEGER:
        return PyLong_FromLongLong(value->integer);
    case NBP_VALUE_REAL:
        return PyFloat_FromDouble(value->real);
    case NBP_VALUE_TEXT:
        return PyUnicode_DecodeUTF8(value->text, (Py_ssize_t)strlen(value->text),
                                    "surrogateescape");
    default:
        Py_RETURN_NONE;
    }
}

/* An "O&" converter from str to bytes without a NUL. Undecodable bytes of a path survive. */
static int to_bytes(PyObject *string, void *result) {
    PyObject **bytes = result;
    char *unused;
    *bytes = PyUnicode_AsEncodedString(string, "utf-8", "surrogateescape");
    if (*bytes && PyBytes_AsStringAndSize(*bytes, &unused, NULL) < 0) {
        Py_CLEAR(*bytes);
    }
    return *bytes != NULL;
}

/* `*storage` keeps the value's text alive. */
static bool value_from_python(const nbp_option *option, PyObject *object, nbp_value *value,
                              PyObject **storage) {
    if (object == Py_None) {
        value->type = NBP_VALUE_NONE;
    } else if (PyBool_Check(object)) {
        *value = (nbp_value){NBP_VALUE_BOOL, .integer = object == Py_True};
    } else if (PyFloat_Check(object)) {
        *value = (nbp_value){NBP_VALUE_REAL, .real = PyFloat_AS_DOUBLE(object)};
    } else if (PyIndex_Check(object)) {
        int overflow;
        *value = (nbp_value){NBP_VALUE_INTEGER,
                             .integer = PyLong_AsLongLongAndOverflow(object, &overflow)};
        if (overflow) {
            PyErr_Format(PyExc_ValueError, "%s does not fit in 64 bits", option->name);
        }
    } else if (PyUnicode_Check(object)) {
        if (to_bytes(object, storage)) {
            *value = (nbp_value){NBP_VALUE_TEXT, .text = PyBytes_AS_STRING(*storage)};
        }
    } else {
        nbp_text takes = {0};
        nbp_option_describe(option, &takes);
        PyErr_Format(PyExc_TypeError, "%s takes %s, not %s", option->name, nbp_text_string(&takes),
                     Py_TYPE(object)->tp_name);
        nbp_text_free(&takes);
    }
    return !PyErr_Occurred();
}

static PyObject *check_in(const nbp_option *table, PyObject *arguments) {
    const char *name;
    PyObject *object, *storage = NULL, *checked = NULL;
    if (!PyArg_ParseTuple(arguments, "sO", &name, &object)) {
        return NULL;
    }
    nbp_error error = {0};
    nbp_value value = {0};
    const nbp_option *option = nbp_option_require(table, name, &error);
    if (option && value_from_python(option, object, &value, &storage) &&
        nbp_option_check(option, name, &value, &error)) {
        checked = value_to_python(&value);
    }
    Py_XDECREF(storage);
    return checked ? checked : nbp_raise(&error);
}

static PyObject *check(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return check_in(nbp_options, arguments);
}

static PyObject *check_setting(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return check_in(nbp_settings, arguments);
}

static PyObject *explain_unknown(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *name;
    if (!PyArg_ParseTuple(arguments, "s", &name)) {
        return NULL;
    }
    nbp_error error = {0};
    nbp_option_require(nbp_options, name, &error);
    return nbp_string_to_python(error.message);
}

static PyObject *parse(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *line, *result = NULL;
    int wants_statement;
    if (!PyArg_ParseTuple(arguments, "pO&", &wants_statement, to_bytes, &line)) {
        return NULL;
    }
    nbp_error error = {0};
    nbp_flags flags = {0};
    if (nbp_flags_parse(&flags, PyBytes_AS_STRING(line), wants_statement, &error)) {
        PyObject *list = PyList_New(0);
        for (size_t at = 0; list && at < flags.given.count; at++) {
            const nbp_given *given = &flags.given.items[at];
            nbp_list_append(&list, Py_BuildValue("szN", given->option->name, given->key,
                                                 value_to_python(&given->value)));
        }
        nbp_value statement = {NBP_VALUE_TEXT, .text = flags.statement};
        result = list ? Py_BuildValue("NN", list, value_to_python(&statement)) : NULL;
    } else if (error.kind == NBP_ERROR_TYPE) {
        error.kind = NBP_ERROR_VALUE; /* on a line, everything is text */
    }
    nbp_flags_free(&flags);
    Py_DECREF(line);
    return result ? result : nbp_raise(&error);
}

static PyObject *row_to_python(const nbp_option *option) {
    PyObject *choices = PyList_New(0);
    for (const nbp_choice *at = option->choices; choices && at && at->word && !at->means; at++) {
        nbp_list_append(&choices, PyUnicode_FromString(at->word));
    }
    return Py_BuildValue(
        "sszzzNNsNN", option->name, kind_names[option->kind], option->short_flag, option->long_flag,
        option->placeholder, choices, value_to_python(&option->initial), option->help,
        PyBool_FromLong(option->shapes_report), PyBool_FromLong(option->magic_only));
}

static PyObject *table_to_python(const nbp_option *table) {
    PyObject *list = PyList_New(0);
    for (const nbp_option *option = table; list && option->name; option++) {
        nbp_list_append(&list, row_to_python(option));
    }
    return list;
}

static PyObject *options(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return table_to_python(nbp_options);
}

static PyObject *settings(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return table_to_python(nbp_settings);
}

static PyObject *help(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    nbp_text text = {0};
    nbp_options_help(&text);
    return nbp_text_to_python(&text);
}

static PyObject *reference(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    nbp_text text = {0};
    nbp_options_reference(&text);
    return nbp_text_to_python(&text);
}

static PyMethodDef functions[] = {
    {"options", options, METH_NOARGS, NULL},
    {"settings", settings, METH_NOARGS, NULL},
    {"check", check, METH_VARARGS, NULL},
    {"check_setting", check_setting, METH_VARARGS, NULL},
    {"explain_unknown", explain_unknown, METH_VARARGS, NULL},
    {"parse", parse, METH_VARARGS, NULL},
    {"help", help, METH_NOARGS, NULL},
    {"reference", reference, METH_NOARGS, NULL},
    {0},
};

PyObject *nbp_options_module(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.options",
                                     .m_size = -1, .m_methods = functions};
    return PyModule_Create(&definition);
}
