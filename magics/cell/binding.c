/* nbprof._core.cell: a cell's header, the stacking rules and the line map. Needs the GIL.
 *
 * Any string makes the way here and back unchanged, even one with a lone surrogate. */
#include "tracer/profile/binding.h"

#include "magics/cell/header.h"
#include "magics/cell/line_map.h"
#include "magics/cell/stacking.h"
#include "magics/cell/variables.h"

static PyObject *span_to_python(nbp_span span) {
    return PyUnicode_DecodeUTF8(span.start, (Py_ssize_t)nbp_span_bytes(span), "surrogatepass");
}

/* Frees `text`. */
static PyObject *text_to_python(nbp_text *text) {
    PyObject *string = text->failed ? PyErr_NoMemory() : span_to_python(nbp_span_of_text(text));
    nbp_text_free(text);
    return string;
}

static PyObject *encode(PyObject *string) {
    return PyUnicode_AsEncodedString(string, "utf-8", "surrogatepass");
}

static nbp_span span_of_bytes(PyObject *bytes) {
    return (nbp_span){PyBytes_AS_STRING(bytes), PyBytes_AS_STRING(bytes) + PyBytes_GET_SIZE(bytes)};
}

/* Steals `string`, which may be NULL. */
static bool append_string(nbp_text *out, PyObject *string) {
    PyObject *bytes = string ? encode(string) : NULL;
    Py_XDECREF(string);
    if (!bytes) {
        return false;
    }
    nbp_span_append(out, span_of_bytes(bytes));
    Py_DECREF(bytes);
    return true;
}

/* The lines of a list of strings, and the list of bytes that holds them. */
typedef struct {
    nbp_spans spans;
    PyObject *storage;
} line_list;

static bool read_lines(PyObject *list, line_list *lines) {
    lines->storage = PyList_New(0);
    for (Py_ssize_t at = 0; lines->storage && at < PyList_GET_SIZE(list); at++) {
        nbp_list_append(&lines->storage, encode(PyList_GET_ITEM(list, at)));
        nbp_span *span = lines->storage ? nbp_array_push(&lines->spans) : NULL;
        if (!span) {
            return lines->storage && PyErr_NoMemory();
        }
        *span = span_of_bytes(PyList_GET_ITEM(lines->storage, at));
    }
    return lines->storage != NULL;
}

static void free_lines(line_list *lines) {
    nbp_array_free(&lines->spans);
    Py_XDECREF(lines->storage);
}

/* The interpreter's functions. Each leaves a Python exception as the cause of its failure. */

typedef struct {
    PyObject *clean, *to_python, *look_up;
} callbacks;

static PyObject *call_with(PyObject *function, nbp_span text) {
    return PyObject_CallFunction(function, "N", span_to_python(text));
}

static bool clean(void *context, nbp_span text, nbp_text *out, nbp_error *Py_UNUSED(error)) {
    return append_string(out, call_with(((callbacks *)context)->clean, text));
}

static bool to_python(void *context, nbp_span text, nbp_text *out, nbp_error *Py_UNUSED(error)) {
    return append_string(out, call_with(((callbacks *)context)->to_python, text));
}

static bool quote(void *Py_UNUSED(context), nbp_span text, nbp_text *out,
                  nbp_error *Py_UNUSED(error)) {
    PyObject *string = span_to_python(text);
    bool done = string && append_string(out, PyObject_Repr(string));
    Py_XDECREF(string);
    return done;
}

static bool look_up(void *context, nbp_span name, nbp_text *out, bool *is_found,
                    nbp_error *Py_UNUSED(error)) {
    PyObject *value = call_with(((callbacks *)context)->look_up, name);
    *is_found = value != Py_None;
    if (*is_found) {
        return append_string(out, value);
    }
    Py_DECREF(value);
    return true;
}

static bool is_word(uint32_t code_point) {
    return code_point == '_' || Py_UNICODE_ISALNUM(code_point);
}

static nbp_interpreter interpreter_of(callbacks *context) {
    return (nbp_interpreter){context, clean, to_python, quote, look_up, is_word};
}

/* The module's functions. */

static PyObject *magics_to_python(const nbp_magics *magics) {
    PyObject *list = PyList_New(0);
    for (size_t at = 0; list && at < magics->count; at++) {
        const nbp_magic *magic = &magics->items[at];
        PyObject *line = span_to_python(nbp_span_of_text(&magic->line));
        nbp_list_append(&list, Py_BuildValue("sN", magic->name, line));
    }
    return list;
}

static PyObject *translate(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *string, *text, *result = NULL;
    unsigned int lines_above;
    callbacks context = {0};
    if (!PyArg_ParseTuple(arguments, "UIOO", &string, &lines_above, &context.clean,
                          &context.to_python) ||
        !(text = encode(string))) {
        return NULL;
    }
    nbp_error error = {0};
    nbp_translation made = {0};
    nbp_interpreter interpreter = interpreter_of(&context);
    if (nbp_translate(&made, span_of_bytes(text), lines_above, &interpreter, &error)) {
        result =
            Py_BuildValue("NNNN", text_to_python(&made.python), magics_to_python(&made.magics),
                          text_to_python(&made.other_magic), magics_to_python(&made.magics_below));
    }
    nbp_translation_free(&made);
    Py_DECREF(text);
    return result ? result : nbp_raise(&error);
}

static PyObject *expand_variables(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *string, *line;
    callbacks context = {0};
    if (!PyArg_ParseTuple(arguments, "UO", &string, &context.look_up) || !(line = encode(string))) {
        return NULL;
    }
    nbp_error error = {0};
    nbp_text out = {0};
    nbp_interpreter interpreter = interpreter_of(&context);
    bool done = nbp_expand_variables(span_of_bytes(line), &interpreter, &out, &error);
    PyObject *result = done ? text_to_python(&out) : nbp_raise(&error);
    nbp_text_free(&out);
    Py_DECREF(line);
    return result;
}

static PyObject *lines_above(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *body, *cell, *count = NULL;
    if (!PyArg_ParseTuple(arguments, "UU", &body, &cell) || !(body = encode(body))) {
        return NULL;
    }
    if ((cell = encode(cell))) {
        count = PyLong_FromSize_t(nbp_lines_above(span_of_bytes(body), span_of_bytes(cell)));
        Py_DECREF(cell);
    }
    Py_DECREF(body);
    return count;
}

static PyObject *split_of(nbp_span text) {
    PyObject *list = PyList_New(0);
    while (list && !nbp_span_is_empty(text)) {
        nbp_list_append(&list, span_to_python(nbp_take_line(&text)));
    }
    return list;
}

static PyObject *first_line_of(nbp_span text) {
    return span_to_python(nbp_first_line(text));
}

static PyObject *without_blank_top_of(nbp_span text) {
    nbp_take_blank_lines(&text);
    return span_to_python(text);
}

static PyObject *restore_magics_of(nbp_span text) {
    nbp_text out = {0};
    return nbp_restore_magics(text, &out) ? text_to_python(&out) : Py_NewRef(Py_None);
}

/* Defines `name(text)` from `name_of`. */
#define FUNCTION_OF_TEXT(name)                                                                     \
    static PyObject *name(PyObject *Py_UNUSED(module), PyObject *string) {                         \
        PyObject *text = encode(string), *result = text ? name##_of(span_of_bytes(text)) : NULL;   \
        Py_XDECREF(text);                                                                          \
        return result;                                                                             \
    }
FUNCTION_OF_TEXT(split)
FUNCTION_OF_TEXT(first_line)
FUNCTION_OF_TEXT(without_blank_top)
FUNCTION_OF_TEXT(restore_magics)

static PyObject *line_numbers_of(const nbp_spans *python, const nbp_spans *typed) {
    size_t *numbers = PyMem_New(size_t, python->count);
    if (!numbers) {
        return PyErr_NoMemory();
    }
    nbp_line_map_numbers(python, typed, numbers);
    PyObject *list = PyList_New(0);
    for (size_t at = 0; list && at < python->count; at++) {
        nbp_list_append(&list, PyLong_FromSize_t(numbers[at]));
    }
    PyMem_Free(numbers);
    return list;
}

static PyObject *align_of(const nbp_spans *python, const nbp_spans *typed) {
    nbp_text out = {0};
    nbp_line_map_align(python, typed, &out);
    return text_to_python(&out);
}

static PyObject *with_lines(PyObject *arguments,
                            PyObject *(*function)(const nbp_spans *, const nbp_spans *)) {
    PyObject *python_list, *typed_list, *result = NULL;
    line_list python = {0}, typed = {0};
    if (PyArg_ParseTuple(arguments, "O!O!", &PyList_Type, &python_list, &PyList_Type,
                         &typed_list) &&
        read_lines(python_list, &python) && read_lines(typed_list, &typed)) {
        result = function(&python.spans, &typed.spans);
    }
    free_lines(&python);
    free_lines(&typed);
    return result;
}

static PyObject *line_numbers(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return with_lines(arguments, line_numbers_of);
}

static PyObject *align(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return with_lines(arguments, align_of);
}

static PyMethodDef functions[] = {
    {"translate", translate, METH_VARARGS, NULL},
    {"expand_variables", expand_variables, METH_VARARGS, NULL},
    {"lines_above", lines_above, METH_VARARGS, NULL},
    {"split", split, METH_O, NULL},
    {"first_line", first_line, METH_O, NULL},
    {"without_blank_top", without_blank_top, METH_O, NULL},
    {"restore_magics", restore_magics, METH_O, NULL},
    {"line_numbers", line_numbers, METH_VARARGS, NULL},
    {"align", align, METH_VARARGS, NULL},
    {0},
};

PyObject *nbp_cell_module(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.cell",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "MARKER", NBP_CELL_MARKER) < 0) {
        Py_CLEAR(module);
    }
    return module;
}
