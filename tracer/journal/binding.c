/* nbprof._core.journal. Its stub describes each function. */
#include "tracer/journal/python/journal.h"

#include "tracer/calls/python/origin_rules.h"
#include "tracer/cpython/exclusion.h"
#include "tracer/profile/binding.h"
#include "tracer/recording/python/lifecycle.h"
#include "tracer/recording/python/results.h"
#include "tracer/texts/binding.h"
#include "tracer/texts/quotes.h"

enum {
    MOST_TABLE_BYTES = 6 << 20 /* of one recording, however long its cell runs */
};

typedef struct {
    PyObject_HEAD
    nbp_watched_cell cell;
    int process_id;
} cell_object;

static bool stand_by(nbp_recording *recording, PyObject *origins) {
    if (recording->cannot_peek) {
        return PyErr_Format(PyExc_OSError, "the system forbids process_vm_readv");
    }
    recording->arena.most_bytes = MOST_TABLE_BYTES;
    return nbp_origins_add_from_python(&recording->origins, origins) &&
           nbp_recording_stand_by(recording);
}

static PyObject *cell_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    NBP_EXCLUSIVE_SCOPE();
    PyObject *origins;
    nbp_recording_settings settings = {
        .lines = true, .sample = true, .starts_late = true, .device.device = "none"};
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyList_Type, &origins, &PyDict_Type,
                          &settings.adapters)) {
        return NULL;
    }
    cell_object *self = (cell_object *)type->tp_alloc(type, 0);
    if (self) {
        self->process_id = getpid();
        self->cell.recording = nbp_recording_new(&settings);
    }
    if (self && !(self->cell.recording && stand_by(self->cell.recording, origins))) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

/* A fork may have caught the journal's thread halfway through any of it, so a child leaves it be.
 */
static void cell_dealloc(cell_object *self) {
    NBP_EXCLUSIVE_SCOPE();
    if (self->process_id != getpid()) {
        return;
    }
    if (self->cell.text) {
        nbp_journal_end(&self->cell);
    }
    nbp_recording_destroy(&self->cell.recording);
    nbp_text_lines_free(&self->cell.rows.text);
    nbp_cell_bodies_free(&self->cell.rows.bodies);
    Py_TYPE(self)->tp_free(self);
}

static uint64_t newest_state_id(const nbp_survey *survey) {
    nbp_peek peek;
    if (!survey->has_gil) {
        nbp_peek_reset(&peek);
    }
    nbp_peeked_stack newest;
    nbp_frames_peek(&newest, survey->has_gil ? NULL : &peek,
                    nbp_frames_first_state(survey->interpreter));
    return newest.id;
}

static bool is_ready(const nbp_watched_cell *cell) {
    const nbp_survey *survey = &cell->recording->sampling.survey;
    return !cell->text && !cell->is_long && cell->recording->stage == NBP_NOT_STARTED &&
           survey->cell_state_id == PyThreadState_Get()->id &&
           (!cell->start_ns || survey->newest_state_id == newest_state_id(survey));
}

static bool may_define_code(const char *text) {
    return strstr(text, "def") || strstr(text, "lambda") || strstr(text, "for");
}

static PyObject *cell_begin(cell_object *self, PyObject *const *arguments, Py_ssize_t count) {
    nbp_cell_text given;
    if (count != 2) {
        return PyErr_Format(PyExc_TypeError, "begin takes two arguments");
    }
    long timed_lines_above = PyLong_AsLong(arguments[1]);
    if (PyErr_Occurred() || !nbp_cell_text_from_python(arguments[0], &given)) {
        return NULL;
    }
    if (!nbp_journal_is_open() || !is_ready(&self->cell)) {
        Py_RETURN_FALSE;
    }
    nbp_cell_text *text = nbp_cell_text_copy(&given);
    if (!text) {
        return PyErr_NoMemory();
    }
    if (may_define_code(text->text)) {
        nbp_texts_keep(text);
    }
    nbp_cell_bodies_free(&self->cell.rows.bodies); /* of a cell that was too short to sample */
    nbp_journal_begin(&self->cell, text, (int32_t)timed_lines_above);
    Py_RETURN_TRUE;
}

static PyObject *cell_add_body(cell_object *self, PyObject *arguments) {
    nbp_cell_text given;
    int timed_lines_above;
    if (!PyArg_ParseTuple(arguments, "O&i", nbp_cell_text_from_python, &given,
                          &timed_lines_above)) {
        return NULL;
    }
    nbp_cell_bodies_add(&self->cell.rows.bodies, &given, timed_lines_above);
    Py_RETURN_NONE;
}

static PyObject *cell_awaits(cell_object *self, PyObject *argument) {
    int line;
    if (!PyArg_Parse(argument, "i", &line)) {
        return NULL;
    }
    nbp_journal_note_await(&self->cell, line);
    Py_RETURN_NONE;
}

static PyObject *cell_stop(cell_object *self, PyObject *Py_UNUSED(unused)) {
    if (self->cell.text && !self->cell.has_stopped && nbp_journal_is_open()) {
        nbp_journal_stop(&self->cell);
        nbp_recording_stop(self->cell.recording);
    }
    Py_RETURN_NONE;
}

static PyObject *cell_end(cell_object *self, PyObject *Py_UNUSED(unused)) {
    Py_DECREF(cell_stop(self, NULL));
    if (self->cell.text) {
        nbp_journal_end(&self->cell);
    }
    const nbp_resident_run *run = &self->cell.resident;
    return self->cell.is_long
               ? Py_BuildValue("LLL", (long long)run->start_bytes, (long long)run->peak_bytes,
                               (long long)run->latest_bytes)
               : Py_NewRef(Py_None);
}

static PyObject *cell_result(cell_object *self, PyObject *reads_files) {
    nbp_recording *recording = self->cell.recording;
    if (recording->stage != NBP_STOPPED) {
        Py_RETURN_NONE;
    }
    /* Any probes were those of another recording. */
    recording->start_probe_ticks = recording->end.probe_ticks;
    recording->start_own_probe_ticks = recording->end.own_probe_ticks;
    nbp_profile *profile = nbp_results_make(recording);
    if (!profile) {
        return NULL;
    }
    if (recording->arena.is_full) {
        nbp_profile_note(profile, "The cell ran more different code than is kept without a magic, "
                                  "so some time is on the wrong line, or on none.");
    }
    nbp_profile_add_quotes(profile, reads_files == Py_True);
    return nbp_profile_to_python(&profile);
}

static PyObject *unsampled(PyObject *Py_UNUSED(module), PyObject *argument) {
    nbp_cell_text given;
    if (!nbp_cell_text_from_python(argument, &given)) {
        return NULL;
    }
    nbp_profile *profile = nbp_profile_new(NULL);
    if (!profile) {
        return PyErr_NoMemory();
    }
    nbp_text_lines text = {0};
    nbp_text_lines_of(&text, &given);
    nbp_line_row *row;
    for (size_t at = 0; at < text.lines.count && (row = nbp_profile_add(profile, lines)); at++) {
        row->file = nbp_profile_keep(profile, given.file);
        row->source = nbp_profile_keep(profile, text.lines.items[at]);
        row->line = (int64_t)at + 1;
        row->cell = given.cell;
    }
    nbp_text_lines_free(&text);
    profile->views = NBP_VIEW_LINES;
    profile->overhead_ns = 0;
    nbp_profile_note(profile,
                     "The cell ended before its first sample, so its lines have no times.");
    return nbp_profile_to_python(&profile);
}

static PyObject *open_journal(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path, *heading, *counter_path;
    int outlasts_forks;
    if (!PyArg_ParseTuple(arguments, "ysyp", &path, &heading, &counter_path, &outlasts_forks)) {
        return NULL;
    }
    if (!nbp_peek_is_allowed()) {
        return PyErr_Format(PyExc_OSError, "the system forbids process_vm_readv");
    }
    return nbp_journal_open(path, heading, counter_path, outlasts_forks)
               ? Py_NewRef(Py_None)
               : PyErr_Format(PyExc_OSError, "its thread could not be started");
}

static PyObject *close_journal(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    nbp_journal_close();
    Py_RETURN_NONE;
}

static PyObject *is_open(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return PyBool_FromLong(nbp_journal_is_open());
}

static PyObject *take_error(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return PyLong_FromLong(nbp_journal_take_error());
}

/* In C, because a Python function can be interrupted before its first statement. */
static PyObject *call_after_cell(PyObject *function, PyObject *Py_UNUSED(result)) {
    PyThreadState *state = PyThreadState_Get();
    PyThreadState_EnterTracing(state);
    PyObject *returned;
    while (!(returned = PyObject_CallNoArgs(function)) &&
           PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        PyErr_Clear();
    }
    PyThreadState_LeaveTracing(state);
    return returned;
}

static PyObject *after_cell(PyObject *Py_UNUSED(module), PyObject *function) {
    static PyMethodDef definition = {"end_of_cell", call_after_cell, METH_O,
                                     "end_of_cell($self, result, /)\n--\n\n"};
    return PyCFunction_New(&definition, function);
}

PyObject *nbp_journal_module(void) {
    static PyMethodDef methods[] = {
        {"begin", NBP_METHOD(cell_begin), METH_FASTCALL, NULL},
        {"add_body", NBP_METHOD(cell_add_body), METH_VARARGS, NULL},
        {"awaits", NBP_METHOD(cell_awaits), METH_O, NULL},
        {"stop", NBP_METHOD(cell_stop), METH_NOARGS, NULL},
        {"end", NBP_METHOD(cell_end), METH_NOARGS, NULL},
        {"result", NBP_METHOD(cell_result), METH_O, NULL},
        {0},
    };
    static PyTypeObject type = {
        PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof._core.journal.WatchedCell",
        .tp_basicsize = sizeof(cell_object),
        .tp_new = cell_new,
        .tp_dealloc = (destructor)cell_dealloc,
        .tp_flags = Py_TPFLAGS_DEFAULT,
        .tp_methods = methods,
    };
    static PyMethodDef functions[] = {
        {"open", open_journal, METH_VARARGS, NULL},
        {"close", close_journal, METH_NOARGS, NULL},
        {"is_open", is_open, METH_NOARGS, NULL},
        {"take_error", take_error, METH_NOARGS, NULL},
        {"unsampled", unsampled, METH_O, NULL},
        {"after_cell", after_cell, METH_O, NULL},
        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.journal",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddType(module, &type) < 0) {
        Py_CLEAR(module);
    }
    return module;
}
