/* nbprof._core.export: the table of formats, and their bytes. Needs the GIL. */
#include "tracer/profile/binding.h"

#include "magics/export/flat_table.h"
#include "magics/export/formats.h"
#include "magics/export/layer_cut.h"

static PyObject *formats(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    PyObject *list = PyList_New(0);
    for (const nbp_format *format = nbp_formats; list && format->name; format++) {
        nbp_list_append(&list, Py_BuildValue("ssss", format->name, format->suffixes, format->views,
                                             format->help));
    }
    return list;
}

static PyObject *render(PyObject *Py_UNUSED(module), PyObject *arguments) {
    nbp_profile *profile;
    const char *format, *view;
    if (!PyArg_ParseTuple(arguments, "O&ss", nbp_profile_from_python, &profile, &format, &view)) {
        return NULL;
    }
    nbp_error error = {0};
    nbp_text out = {0};
    PyObject *bytes = nbp_export(profile, format, view, &out, &error)
                          ? PyBytes_FromStringAndSize(out.bytes, (Py_ssize_t)out.size_bytes)
                          : nbp_raise(&error);
    nbp_text_free(&out);
    return bytes;
}

static PyObject *cell_to_python(const nbp_flat_table *flat, size_t row, size_t column) {
    if (flat->columns.items[column].is_text) {
        return nbp_string_to_python(nbp_flat_table_text(flat, row, column));
    }
    int64_t number = nbp_flat_table_number(flat, row, column);
    return number == NBP_NONE ? Py_NewRef(Py_None) : PyLong_FromLongLong(number);
}

static PyObject *columns(PyObject *Py_UNUSED(module), PyObject *arguments) {
    nbp_profile *profile;
    const char *view;
    if (!PyArg_ParseTuple(arguments, "O&s", nbp_profile_from_python, &profile, &view)) {
        return NULL;
    }
    nbp_error error = {0};
    nbp_flat_table flat;
    if (!nbp_flat_table_open(&flat, profile, view, &error)) {
        return nbp_raise(&error);
    }
    PyObject *list = PyList_New(0);
    for (size_t column = 0; list && column < flat.columns.count; column++) {
        PyObject *cells = PyList_New(0);
        for (size_t row = 0; cells && row < flat.row_count; row++) {
            nbp_list_append(&cells, cell_to_python(&flat, row, column));
        }
        nbp_list_append(&list,
                        Py_BuildValue("sNN", flat.columns.items[column].name,
                                      PyBool_FromLong(flat.columns.items[column].is_text), cells));
    }
    nbp_flat_table_close(&flat);
    return list;
}

static PyObject *cut_layers(PyObject *Py_UNUSED(module), PyObject *arguments) {
    nbp_profile *profile;
    int fold;
    long long depth;
    double min_share;
    if (!PyArg_ParseTuple(arguments, "O&pLd", nbp_profile_from_python, &profile, &fold, &depth,
                          &min_share)) {
        return NULL;
    }
    nbp_error error = {0};
    nbp_profile *kept = nbp_cut_layers(profile, (nbp_layer_cut){fold, depth, min_share}, &error);
    return kept ? nbp_profile_to_python(&kept) : nbp_raise(&error);
}

static PyMethodDef functions[] = {
    {"formats", formats, METH_NOARGS, NULL},
    {"render", render, METH_VARARGS, NULL},
    {"columns", columns, METH_VARARGS, NULL},
    {"cut_layers", cut_layers, METH_VARARGS, NULL},
    {0},
};

PyObject *nbp_export_module(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.export",
                                     .m_size = -1, .m_methods = functions};
    return PyModule_Create(&definition);
}
