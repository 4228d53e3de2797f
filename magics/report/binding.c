/* nbprof._core.report: the renderers, and the rows of findings and of a diff. */
#include "magics/report/binding.h"

#include "magics/report/cell_ranking.h"
#include "magics/report/findings/findings.h"
#include "magics/report/writers/writer.h"
#include "tracer/profile/binding.h"
#include "tracer/profile/figures.h"

/* Sets `index` to the position of `name` in `names`, where NULL has the first. */
static bool choose(const char *what, const char *name, const char *const *names, size_t count,
                   int *index) {
    for (*index = 0; (size_t)*index < count; ++*index) {
        if (!name || (names[*index] && strcmp(name, names[*index]) == 0)) {
            return true;
        }
    }
    nbp_text choices = {0};
    for (size_t at = !names[0]; at < count; at++) {
        nbp_text_format(&choices, "%s%s", choices.size_bytes ? ", " : "", names[at]);
    }
    PyErr_Format(PyExc_ValueError, "a report has no %s '%s': choose from %s", what, name,
                 nbp_text_string(&choices));
    nbp_text_free(&choices);
    return false;
}

#define SORT_KEY(id, word, figure) word,

static bool choose_all(nbp_report_request *request, const char *format, const char *view,
                       const char *sort) {
    static const char *const formats[] = {"text", "html", "page"};
    static const char *const views[] = {NULL, "lines", "functions", "layers", "summary", "outputs"};
    static const char *const orders[] = {NULL, NBP_SORT_KEYS(SORT_KEY) "name"};
    int chosen[3] = {0};
    bool ok = choose("format", format, formats, NBP_COUNT(formats), &chosen[0]) &&
              choose("view", view, views, NBP_COUNT(views), &chosen[1]) &&
              choose("order", sort, orders, NBP_COUNT(orders), &chosen[2]);
    request->format = chosen[0];
    request->view = chosen[1];
    request->order = chosen[2];
    return ok;
}

/* "O&" converters that keep the default for None. */
static int optional_count(PyObject *object, void *count) {
    return object == Py_None || PyArg_Parse(object, "L", count);
}

static int optional_real(PyObject *object, void *real) {
    return object == Py_None || PyArg_Parse(object, "d", real);
}

int nbp_report_request_from_python(PyObject *object, void *result) {
    nbp_report_request *request = result;
    const char *format, *view, *sort;
    *request = NBP_DEFAULT_REQUEST;
    return PyArg_Parse(object, "(szzO&O&O&)", &format, &view, &sort, optional_count,
                       &request->limit, optional_count, &request->depth, optional_real,
                       &request->min_share) &&
           choose_all(request, format, view, sort);
}

static int optional_profile(PyObject *object, void *profile) {
    return object == Py_None || nbp_profile_from_python(object, profile);
}

static bool highlight_in_python(void *function, const char *source, size_t size_bytes,
                                char *kinds) {
    PyObject *runs = PyErr_Occurred() ? NULL : PyObject_CallFunction(function, "s", source);
    for (Py_ssize_t at = 0; runs && at < PyList_Size(runs); at++) {
        int kind;
        Py_ssize_t run_bytes;
        if (!PyArg_Parse(PyList_GET_ITEM(runs, at), "(Cn)", &kind, &run_bytes)) {
            break;
        }
        size_t size = Py_MIN((size_t)run_bytes, size_bytes);
        memset(kinds, kind ? kind : ' ', size);
        kinds += size;
        size_bytes -= size;
    }
    Py_XDECREF(runs);
    return !PyErr_Occurred();
}

/* It may leave an exception set. */
static void render_cells(PyObject *given, const nbp_report_request *request, nbp_text *out) {
    PyObject *rows;
    nbp_cell_ranking ranking = {0};
    if (!PyArg_Parse(given, "(O!LLLL)", &PyList_Type, &rows, &ranking.all_count, &ranking.all_ns,
                     &ranking.dropped_count, &ranking.dropped_ns)) {
        return;
    }
    ranking.count = (size_t)PyList_GET_SIZE(rows);
    nbp_ranked_cell *cells = PyMem_Calloc(ranking.count + 1, sizeof *cells);
    bool ok = cells || PyErr_NoMemory();
    for (size_t at = 0; ok && at < ranking.count; at++) {
        nbp_ranked_cell *cell = &cells[at];
        ok = PyArg_Parse(PyList_GET_ITEM(rows, at), "(LssO&LLL)", &cell->number, &cell->title,
                         &cell->ending, nbp_profile_from_python, &cell->profile,
                         &cell->resident_change_bytes, &cell->earlier_number, &cell->earlier_ns);
    }
    ranking.cells = cells;
    if (ok) {
        nbp_render_cell_ranking(&ranking, request, out);
    }
    PyMem_Free(cells);
}

static PyObject *render(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"data",      "format", "view",   "sort",      "limit",     "depth",
                            "min_share", "width",  "colour", "max_bytes", "highlight", "before",
                            "noise",     "said",   "cells",  NULL};
    nbp_report_request request = NBP_DEFAULT_REQUEST;
    nbp_profile *profile, *before = NULL;
    const char *format, *view = NULL, *sort = NULL;
    PyObject *highlight = Py_None, *cells = NULL;
    Py_ssize_t width = 0, max_bytes = 0;
    int in_colour = 0;
    double noise_percent = NBP_USUAL_NOISE_PERCENT;
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "O&s|$zzO&O&O&npnOO&dsO", names, nbp_profile_from_python, &profile,
            &format, &view, &sort, optional_count, &request.limit, optional_count, &request.depth,
            optional_real, &request.min_share, &width, &in_colour, &max_bytes, &highlight,
            optional_profile, &before, &noise_percent, &request.said, &cells) ||
        !choose_all(&request, format, view, sort)) {
        return NULL;
    }
    request.width = (size_t)Py_MAX(width, 0);
    request.max_bytes = (size_t)Py_MAX(max_bytes, 0);
    request.in_colour = in_colour;
    request.highlight = highlight == Py_None ? NULL : highlight_in_python;
    request.highlight_context = highlight;

    nbp_text out = {0};
    nbp_error error = {0};
    nbp_diff diff = {0};
    if (cells) {
        render_cells(cells, &request, &out);
    } else if (!before) {
        nbp_render_profile(profile, &request, &out);
    } else if (nbp_diff_profiles(&diff, before, profile, noise_percent, &error)) {
        nbp_render_diff(&diff, &request, &out);
    }
    nbp_diff_free(&diff);
    if (error.kind || PyErr_Occurred()) {
        nbp_text_free(&out);
        return nbp_raise(&error);
    }
    return nbp_text_to_python(&out);
}

static PyObject *figure_to_python(int64_t figure) {
    return figure < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(figure);
}

static PyObject *sentences_to_python(const char *marked) {
    if (!marked) {
        return Py_NewRef(Py_None);
    }
    nbp_text plain = {0};
    nbp_add_unmarked(&plain, marked);
    return nbp_text_to_python(&plain);
}

static PyObject *list_findings(PyObject *Py_UNUSED(module), PyObject *data) {
    nbp_profile *profile;
    if (!nbp_profile_from_python(data, &profile)) {
        return NULL;
    }
    nbp_findings findings = {0};
    PyObject *list = nbp_findings_build(&findings, profile) ? PyList_New(0) : PyErr_NoMemory();
    for (size_t at = 0; list && at < findings.list.count + findings.of_memory.count; at++) {
        bool is_of_time = at < findings.list.count;
        const nbp_finding *row = is_of_time ? &findings.list.items[at]
                                            : &findings.of_memory.items[at - findings.list.count];
        double share = !is_of_time
                           ? row->share
                           : (double)row->ns / (double)nbp_larger(findings.whole_ns, row->ns);
        nbp_list_append(&list,
                        Py_BuildValue("zNNNNNdNN", row->cause, nbp_string_to_python(row->file),
                                      figure_to_python(row->cell), figure_to_python(row->line),
                                      nbp_string_to_python(row->source), figure_to_python(row->ns),
                                      share, sentences_to_python(row->text),
                                      sentences_to_python(row->advice)));
    }
    nbp_findings_free(&findings);
    return list;
}

static PyObject *change_to_python(const nbp_change *change, const char *less, const char *more) {
    const char *const verdicts[] = {[NBP_SAME] = "same",
                                    [NBP_FASTER] = less,
                                    [NBP_SLOWER] = more,
                                    [NBP_NEW] = "new",
                                    [NBP_GONE] = "gone"};
    return Py_BuildValue("NNs", figure_to_python(change->before), figure_to_python(change->after),
                         verdicts[change->verdict]);
}

static PyObject *duration_to_python(const nbp_change *change) {
    return change_to_python(change, "faster", "slower");
}

/* The name and the change of each figure that is compared, if either profile has it. */
static PyObject *figures_to_python(const nbp_diff_row *row) {
    PyObject *list = PyList_New(0);
    for (nbp_figure_id id = 0; list && id < NBP_FIGURE_COUNT; id++) {
        if (nbp_figure_table[id].is_compared &&
            (row->figures[id].before >= 0 || row->figures[id].after >= 0)) {
            nbp_list_append(&list,
                            Py_BuildValue("sN", nbp_figure_table[id].name,
                                          change_to_python(&row->figures[id], "less", "more")));
        }
    }
    return list;
}

static PyObject *rows_to_python(const nbp_diff_row *rows, size_t count) {
    PyObject *list = PyList_New(0);
    for (const nbp_diff_row *row = rows; list && count; row++, count--) {
        PyObject *item =
            Py_BuildValue("(NNNNNN)NNN", nbp_string_to_python(row->name),
                          nbp_string_to_python(row->file), figure_to_python(row->before_line),
                          figure_to_python(row->after_line), figure_to_python(row->before_count),
                          figure_to_python(row->after_count), duration_to_python(&row->host),
                          duration_to_python(&row->device), figures_to_python(row));
        if (!item || PyList_Append(list, item) < 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(item);
    }
    return list;
}

static PyObject *compare(PyObject *Py_UNUSED(module), PyObject *arguments) {
    nbp_profile *before, *after;
    double noise_percent;
    if (!PyArg_ParseTuple(arguments, "O&O&d", nbp_profile_from_python, &before,
                          nbp_profile_from_python, &after, &noise_percent)) {
        return NULL;
    }
    nbp_error error = {0};
    nbp_diff diff;
    PyObject *tables = nbp_diff_profiles(&diff, before, after, noise_percent, &error)
                           ? PyDict_New()
                           : nbp_raise(&error);
    for (nbp_diff_table table = 0; tables && table < NBP_DIFF_TABLE_COUNT; table++) {
        PyObject *rows = rows_to_python(diff.tables[table].items, diff.tables[table].count);
        if (!rows || PyDict_SetItemString(tables, nbp_diff_table_names[table], rows) < 0) {
            Py_CLEAR(tables);
        }
        Py_XDECREF(rows);
    }
    nbp_diff_free(&diff);
    return tables ? Py_BuildValue("NNN", duration_to_python(&diff.whole),
                                  change_to_python(&diff.peak, "less", "more"), tables)
                  : NULL;
}

static PyObject *as_time(PyObject *Py_UNUSED(module), PyObject *argument) {
    long long ns;
    return PyArg_Parse(argument, "L", &ns) ? nbp_string_to_python(nbp_as_time(ns).text) : NULL;
}

static PyObject *as_bytes(PyObject *Py_UNUSED(module), PyObject *argument) {
    long long size;
    return PyArg_Parse(argument, "L", &size) ? nbp_string_to_python(nbp_as_bytes(size).text) : NULL;
}

static PyObject *safe(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *text;
    Py_ssize_t columns;
    PyObject *bytes = PyArg_ParseTuple(arguments, "Un", &text, &columns)
                          ? PyUnicode_AsEncodedString(text, "utf-8", "backslashreplace")
                          : NULL;
    PyObject *shown =
        bytes ? nbp_string_to_python(nbp_show(PyBytes_AS_STRING(bytes), (size_t)columns).text)
              : NULL;
    Py_XDECREF(bytes);
    return shown;
}

PyObject *nbp_report_module(void) {
    static PyMethodDef functions[] = {
        {"render", NBP_METHOD(render), METH_VARARGS | METH_KEYWORDS, NULL},
        {"findings", list_findings, METH_O, NULL},
        {"as_time", as_time, METH_O, NULL},
        {"as_bytes", as_bytes, METH_O, NULL},
        {"safe", safe, METH_VARARGS, NULL},
        {"compare", compare, METH_VARARGS, NULL},
        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.report",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddIntConstant(module, "NOISE_PERCENT", NBP_USUAL_NOISE_PERCENT) < 0) {
        Py_CLEAR(module);
    }
    return module;
}
