#include "tracer/profile/binding.h"

#include "tracer/profile/disk.h"
#include "tracer/profile/figures.h"
#include "tracer/profile/file.h"
#include "tracer/profile/merge.h"
#include "tracer/profile/schema.h"

#include <errno.h>

typedef struct {
    PyObject_HEAD
    nbp_profile *profile;
    PyObject *owner; /* the merged profile that this is one rank of; otherwise NULL */
} data_object;

static PyObject *fields_to_dict(const nbp_field *fields, const void *row) {
    PyObject *dict = PyDict_New();
    for (const nbp_field *field = fields; dict && field->name; field++) {
        PyObject *value = field->is_string ? nbp_string_to_python(*nbp_field_string(field, row))
                          : *nbp_field_number(field, row) == NBP_NONE
                              ? Py_NewRef(Py_None)
                              : PyLong_FromLongLong(*nbp_field_number(field, row));
        if (!value || PyDict_SetItemString(dict, field->name, value) < 0) {
            Py_CLEAR(dict);
        }
        Py_XDECREF(value);
    }
    return dict;
}

/* Steals `item`. Releases the list when that failed to be made. */
static PyObject *with_item(PyObject *list, size_t at, PyObject *item) {
    if (!item) {
        Py_DECREF(list);
        return NULL;
    }
    PyList_SET_ITEM(list, (Py_ssize_t)at, item);
    return list;
}

static PyObject *data_figures(data_object *self, PyObject *Py_UNUSED(unused)) {
    return fields_to_dict(nbp_profile_fields, self->profile);
}

static PyObject *data_notes(data_object *self, PyObject *Py_UNUSED(unused)) {
    PyObject *list = PyList_New((Py_ssize_t)self->profile->notes.count);
    for (size_t at = 0; list && at < self->profile->notes.count; at++) {
        list = with_item(list, at, nbp_string_to_python(self->profile->notes.items[at]));
    }
    return list;
}

static PyObject *data_note(data_object *self, PyObject *arguments) {
    const char *note;
    if (!PyArg_ParseTuple(arguments, "s", &note)) {
        return NULL;
    }
    nbp_profile_note(self->profile, "%s", note);
    Py_RETURN_NONE;
}

static const nbp_table *table_from_python(PyObject *string) {
    const char *name = PyUnicode_AsUTF8(string);
    const nbp_table *table = name ? nbp_table_named(name) : NULL;
    if (name && !table) {
        PyErr_Format(PyExc_ValueError, "a profile has no table '%s'", name);
    }
    return table;
}

static PyObject *data_count(data_object *self, PyObject *name) {
    const nbp_table *table = table_from_python(name);
    return table ? PyLong_FromSize_t(nbp_table_rows(table, self->profile)->count) : NULL;
}

static PyObject *data_rows(data_object *self, PyObject *name) {
    const nbp_table *table = table_from_python(name);
    if (!table) {
        return NULL;
    }
    size_t count = nbp_table_rows(table, self->profile)->count;
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t at = 0; list && at < count; at++) {
        void *row = nbp_table_row(table, self->profile, at);
        list = with_item(list, at, fields_to_dict(table->fields, row));
    }
    return list;
}

static PyObject *data_per_rank(data_object *self, PyObject *Py_UNUSED(unused)) {
    PyObject *list = PyList_New((Py_ssize_t)self->profile->per_rank.count);
    for (size_t at = 0; list && at < self->profile->per_rank.count; at++) {
        data_object *rank = PyObject_New(data_object, Py_TYPE(self));
        if (rank) {
            rank->profile = self->profile->per_rank.items[at];
            rank->owner = Py_NewRef(self);
        }
        list = with_item(list, at, (PyObject *)rank);
    }
    return list;
}

static PyObject *data_set_rank(data_object *self, PyObject *arguments) {
    long long rank;
    if (!PyArg_ParseTuple(arguments, "L", &rank)) {
        return NULL;
    }
    self->profile->rank = rank;
    Py_RETURN_NONE;
}

static PyObject *data_mark_as_script(data_object *self, PyObject *Py_UNUSED(unused)) {
    nbp_profile_mark_as_script(self->profile);
    Py_RETURN_NONE;
}

static PyObject *data_add_step(data_object *self, PyObject *arguments) {
    long long step, start_ns, wall_ns;
    if (!PyArg_ParseTuple(arguments, "LLL", &step, &start_ns, &wall_ns)) {
        return NULL;
    }
    nbp_step_row *row = nbp_profile_add(self->profile, steps);
    if (!row) {
        return PyErr_NoMemory();
    }
    *row = (nbp_step_row){step, start_ns, wall_ns};
    Py_RETURN_NONE;
}

static PyObject *data_add_output(data_object *self, PyObject *arguments) {
    long long ns, line;
    const char *file, *source;
    if (!PyArg_ParseTuple(arguments, "LyLy", &ns, &file, &line, &source)) {
        return NULL;
    }
    nbp_profile_add_output(self->profile, ns, line ? file : NULL, line, source);
    return self->profile->incomplete ? PyErr_NoMemory() : Py_NewRef(Py_None);
}

static PyObject *data_has_notable_output(data_object *self, PyObject *Py_UNUSED(unused)) {
    return PyBool_FromLong(nbp_notable_output_ns(self->profile) > 0);
}

/* Sets the fields that `values` names, of `row`. */
static bool set_fields(nbp_profile *profile, const nbp_field *fields, void *row, PyObject *values) {
    PyObject *name, *value;
    for (Py_ssize_t at = 0; values && PyDict_Next(values, &at, &name, &value);) {
        const nbp_field *field = nbp_field_named(fields, PyUnicode_AsUTF8(name) ?: "");
        if (!field || field->link) {
            return PyErr_Format(PyExc_TypeError, "there is no field %R to set", name);
        }
        PyObject *bytes =
            field->is_string ? PyUnicode_AsEncodedString(value, "utf-8", "backslashreplace") : NULL;
        int64_t number = field->is_string || value == Py_None ? NBP_NONE : PyLong_AsLongLong(value);
        if (PyErr_Occurred()) {
            return false;
        }
        if (bytes) {
            *nbp_field_string(field, row) = nbp_profile_keep(profile, PyBytes_AS_STRING(bytes));
            Py_DECREF(bytes);
        } else {
            *nbp_field_number(field, row) = number;
        }
    }
    return true;
}

static PyObject *data_set_figures(data_object *self, PyObject *Py_UNUSED(arguments),
                                  PyObject *values) {
    return set_fields(self->profile, nbp_profile_fields, self->profile, values) ? Py_NewRef(Py_None)
                                                                                : NULL;
}

static PyObject *data_set_row(data_object *self, PyObject *arguments, PyObject *values) {
    PyObject *name;
    Py_ssize_t at;
    const nbp_table *table =
        PyArg_ParseTuple(arguments, "Un", &name, &at) ? table_from_python(name) : NULL;
    if (table && (size_t)at >= nbp_table_rows(table, self->profile)->count) {
        return PyErr_Format(PyExc_IndexError, "there is no row %zd in %U", at, name);
    }
    return table && set_fields(self->profile, table->fields,
                               nbp_table_row(table, self->profile, (size_t)at), values)
               ? Py_NewRef(Py_None)
               : NULL;
}

/* `known` holds each file's number, plus two, so that `number_of` is asked once. */
static bool number_rows(nbp_profile *profile, const nbp_table *table, PyObject *number_of,
                        nbp_map *known) {
    const nbp_field *file = nbp_field_named(table->fields, "file"),
                    *cell = nbp_field_named(table->fields, "cell");
    const nbp_field *is_own = nbp_field_named(table->fields, "is_own");
    for (size_t at = 0; cell && at < nbp_table_rows(table, profile)->count; at++) {
        void *row = nbp_table_row(table, profile, at);
        const char *name = *nbp_field_string(file, row);
        if (!name || (is_own && !*nbp_field_number(is_own, row))) {
            continue;
        }
        int64_t number = (int64_t)nbp_map_get(known, (uintptr_t)name) - 2;
        if (number < NBP_NONE) {
            PyObject *given = PyObject_CallFunction(number_of, "N", nbp_string_to_python(name));
            number =
                !given || given == Py_None ? NBP_NONE : nbp_larger(PyLong_AsLong(given), NBP_NONE);
            Py_XDECREF(given);
            if (PyErr_Occurred()) {
                return false;
            }
            nbp_map_put(known, (uintptr_t)name, (uint64_t)(number + 2));
        }
        *nbp_field_number(cell, row) = number;
    }
    return true;
}

static PyObject *data_number_cells(data_object *self, PyObject *number_of) {
    nbp_map known = {0};
    bool ok = true;
    for (const nbp_table *table = nbp_profile_tables; ok && table->name; table++) {
        ok = number_rows(self->profile, table, number_of, &known);
    }
    nbp_map_free(&known);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *data_to_json(data_object *self, PyObject *Py_UNUSED(unused)) {
    nbp_error error = {0};
    nbp_text text = {0};
    PyObject *bytes = nbp_profile_write(self->profile, &text, &error)
                          ? PyBytes_FromStringAndSize(text.bytes, (Py_ssize_t)text.size_bytes)
                          : nbp_raise(&error);
    nbp_text_free(&text);
    return bytes;
}

static void data_dealloc(data_object *self) {
    if (!self->owner) {
        nbp_profile_destroy(&self->profile);
    }
    Py_XDECREF(self->owner);
    PyObject_Free(self);
}

static PyMethodDef data_methods[] = {
    {"figures", NBP_METHOD(data_figures), METH_NOARGS, NULL},
    {"notes", NBP_METHOD(data_notes), METH_NOARGS, NULL},
    {"note", NBP_METHOD(data_note), METH_VARARGS, NULL},
    {"rows", NBP_METHOD(data_rows), METH_O, NULL},
    {"count", NBP_METHOD(data_count), METH_O, NULL},
    {"per_rank", NBP_METHOD(data_per_rank), METH_NOARGS, NULL},
    {"set_rank", NBP_METHOD(data_set_rank), METH_VARARGS, NULL},
    {"mark_as_script", NBP_METHOD(data_mark_as_script), METH_NOARGS, NULL},
    {"add_step", NBP_METHOD(data_add_step), METH_VARARGS, NULL},
    {"add_output", NBP_METHOD(data_add_output), METH_VARARGS, NULL},
    {"has_notable_output", NBP_METHOD(data_has_notable_output), METH_NOARGS, NULL},
    {"set_figures", NBP_METHOD(data_set_figures), METH_VARARGS | METH_KEYWORDS, NULL},
    {"set_row", NBP_METHOD(data_set_row), METH_VARARGS | METH_KEYWORDS, NULL},
    {"number_cells", NBP_METHOD(data_number_cells), METH_O, NULL},
    {"to_json", NBP_METHOD(data_to_json), METH_NOARGS, NULL},
    {0},
};

static PyTypeObject data_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof._core.profile.Data",
    .tp_basicsize = sizeof(data_object),
    .tp_dealloc = (destructor)data_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_methods = data_methods,
};

PyObject *nbp_profile_to_python(nbp_profile **profile) {
    data_object *self = PyObject_New(data_object, &data_type);
    if (!self) {
        nbp_profile_destroy(profile);
        return NULL;
    }
    self->profile = *profile;
    self->owner = NULL;
    *profile = NULL;
    return (PyObject *)self;
}

int nbp_profile_from_python(PyObject *object, void *profile) {
    if (!Py_IS_TYPE(object, &data_type)) {
        PyErr_Format(PyExc_TypeError, "expected a profile, not %s", Py_TYPE(object)->tp_name);
        return 0;
    }
    *(nbp_profile **)profile = ((data_object *)object)->profile;
    return 1;
}

static PyObject *empty(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    nbp_error error = {0};
    nbp_profile *profile = nbp_profile_new(&error);
    return profile ? nbp_profile_to_python(&profile) : nbp_raise(&error);
}

/* Gives a refusal by the system its usual class, such as FileNotFoundError. */
static PyObject *raise_for_path(const nbp_error *error, int cause, PyObject *path) {
    if (error->kind != NBP_ERROR_SYSTEM) {
        return nbp_raise(error);
    }
    errno = cause;
    return PyErr_SetFromErrnoWithFilename(PyExc_OSError, PyBytes_AS_STRING(path));
}

static PyObject *load(PyObject *Py_UNUSED(module), PyObject *argument) {
    PyObject *path;
    if (!PyUnicode_FSConverter(argument, &path)) {
        return NULL;
    }
    nbp_error error = {0};
    PyThreadState *thread = PyEval_SaveThread();
    nbp_profile *profile = nbp_profile_load(PyBytes_AS_STRING(path), &error);
    int cause = errno;
    PyEval_RestoreThread(thread);
    PyObject *data =
        profile ? nbp_profile_to_python(&profile) : raise_for_path(&error, cause, path);
    Py_DECREF(path);
    return data;
}

static PyObject *from_json(PyObject *Py_UNUSED(module), PyObject *bytes) {
    char *json;
    Py_ssize_t size_bytes;
    if (PyBytes_AsStringAndSize(bytes, &json, &size_bytes) < 0) {
        return NULL;
    }
    nbp_error error = {0};
    nbp_profile *profile = nbp_profile_read(json, (size_t)size_bytes, &error);
    return profile ? nbp_profile_to_python(&profile) : nbp_raise(&error);
}

static PyObject *write_file(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"", "", "gzip", "replace", NULL};
    PyObject *path, *bytes;
    int gzip = false, replace = true;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O&S|$pp", names, PyUnicode_FSConverter,
                                     &path, &bytes, &gzip, &replace)) {
        return NULL;
    }
    nbp_error error = {0};
    PyThreadState *thread = PyEval_SaveThread();
    bool written = nbp_disk_write(PyBytes_AS_STRING(path), PyBytes_AS_STRING(bytes),
                                  (size_t)PyBytes_GET_SIZE(bytes),
                                  (nbp_disk_mode){.gzip = gzip, .replace = replace}, &error);
    int cause = errno;
    PyEval_RestoreThread(thread);
    PyObject *result = written ? Py_NewRef(Py_None) : raise_for_path(&error, cause, path);
    Py_DECREF(path);
    return result;
}

static PyObject *combine(__typeof__(nbp_profile_merge) *how, PyObject *arguments) {
    size_t count = (size_t)PyTuple_GET_SIZE(arguments), converted = 0;
    const nbp_profile **profiles = PyMem_Calloc(count, sizeof *profiles);
    if (!profiles) {
        return PyErr_NoMemory();
    }
    while (converted < count &&
           nbp_profile_from_python(PyTuple_GET_ITEM(arguments, converted), &profiles[converted])) {
        converted++;
    }
    nbp_error error = {0};
    nbp_profile *merged = converted == count ? how(profiles, count, &error) : NULL;
    PyMem_Free(profiles);
    return merged ? nbp_profile_to_python(&merged) : nbp_raise(&error);
}

static PyObject *merge(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return combine(nbp_profile_merge, arguments);
}

static PyObject *join(PyObject *Py_UNUSED(module), PyObject *arguments) {
    return combine(nbp_profile_join, arguments);
}

static PyMethodDef functions[] = {
    {"empty", empty, METH_NOARGS, NULL},
    {"load", load, METH_O, NULL},
    {"from_json", from_json, METH_O, NULL},
    {"write_file", NBP_METHOD(write_file), METH_VARARGS | METH_KEYWORDS, NULL},
    {"merge", merge, METH_VARARGS, NULL},
    {"join", join, METH_VARARGS, NULL},
    {0},
};

PyObject *nbp_profile_module(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.profile",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddType(module, &data_type) < 0) {
        Py_CLEAR(module);
    }
    return module;
}
