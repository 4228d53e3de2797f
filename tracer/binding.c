/* The tracer in Python's hands: nbprof._core.tracer. Its stub describes each method. */
#include "tracer/binding.h"

#include "base/shortage.h"
#include "tracer/calls/python/origin_rules.h"
#include "tracer/cpython/exclusion.h"
#include "tracer/profile/binding.h"
#include "tracer/recording/clock.h"
#include "tracer/recording/python/fork.h"
#include "tracer/recording/python/lifecycle.h"
#include "tracer/recording/python/results.h"

typedef struct {
    PyObject_HEAD
    nbp_recording *recording; /* NULL once closed */
    bool has_started;
    bool takes_no_code; /* memory ran out, and a text may be half read */
} recording_object;

static int recording_init(recording_object *self, PyObject *arguments, PyObject *keywords) {
    NBP_EXCLUSIVE_SCOPE();
    static char *names[] = {"lines",      "calls",    "sample",     "sample_interval_ns",
                            "max_events", "device",   "cupti_path", "max_device_records",
                            "origins",    "adapters", "memory",     NULL};
    int lines, calls, sample, memory = false;
    nbp_recording_settings settings = {0};
    nbp_device_settings *device = &settings.device;
    PyObject *origins;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "pppLLszLO!O!|p", names, &lines, &calls,
                                     &sample, &settings.sample_interval_ns, &device->max_events,
                                     &device->device, &device->cupti_path,
                                     &device->max_device_records, &PyList_Type, &origins,
                                     &PyDict_Type, &settings.adapters, &memory)) {
        return -1;
    }
    settings.lines = lines;
    settings.calls = calls;
    settings.sample = sample;
    settings.memory = device->wants_memory = memory;
    nbp_recording_destroy(&self->recording);
    self->recording = nbp_recording_new(&settings);
    return self->recording && nbp_origins_add_from_python(&self->recording->origins, origins) ? 0
                                                                                              : -1;
}

static void recording_dealloc(recording_object *self) {
    NBP_EXCLUSIVE_SCOPE();
    nbp_recording_destroy(&self->recording);
    Py_TYPE(self)->tp_free(self);
}

static bool require(bool condition, const char *complaint) {
    if (!condition) {
        PyErr_SetString(PyExc_RuntimeError, complaint);
    }
    return condition;
}

static bool is_open(const recording_object *self) {
    return require(self->recording, "the recording is closed");
}

static nbp_recording_stage stage_of(const recording_object *self) {
    return self->recording ? self->recording->stage : NBP_ABANDONED;
}

static PyObject *add_rows(recording_object *self, PyObject *arguments) {
    PyObject *file, *rows, *file_owner;
    Py_ssize_t listing = -1;
    if (!is_open(self) ||
        !PyArg_ParseTuple(arguments, "UO!|n", &file, &PyList_Type, &rows, &listing)) {
        return NULL;
    }
    nbp_sources *sources = &self->recording->traced.sources;
    size_t first = sources->rows.count;
    listing = listing < 0 ? (Py_ssize_t)first : listing;
    const char *file_name = nbp_utf8(file, &file_owner);
    bool ok = true;
    for (Py_ssize_t at = 0; ok && at < PyList_GET_SIZE(rows); at++) {
        PyObject *text, *owner = NULL;
        int line;
        ok = PyArg_ParseTuple(PyList_GET_ITEM(rows, at), "iU", &line, &text) &&
             (nbp_sources_add_row(sources, file_name, (uint32_t)listing, line,
                                  nbp_utf8(text, &owner)) ||
              PyErr_NoMemory());
        Py_XDECREF(owner);
    }
    Py_XDECREF(file_owner);
    return ok ? PyLong_FromSize_t(first) : NULL;
}

static PyObject *set_traced(recording_object *self, PyObject *arguments) {
    Py_ssize_t first, end;
    int is_traced;
    if (!is_open(self) || !PyArg_ParseTuple(arguments, "nnp", &first, &end, &is_traced)) {
        return NULL;
    }
    nbp_sources *sources = &self->recording->traced.sources;
    for (size_t row = (size_t)first; row < (size_t)end && row < sources->rows.count; row++) {
        sources->rows.items[row].is_traced = is_traced;
    }
    Py_RETURN_NONE;
}

static PyObject *drop_hits(recording_object *self, PyObject *argument) {
    size_t row = PyLong_AsSize_t(argument);
    if (PyErr_Occurred() || !is_open(self) ||
        !require(row < self->recording->traced.sources.rows.count, "there is no such row")) {
        return NULL;
    }
    nbp_source_row *source = &self->recording->traced.sources.rows.items[row];
    source->is_undercounted = true;
    source->is_traced = false;
    Py_RETURN_NONE;
}

/* A cell that has begun goes on without further probes, and its profile gets a note. */
static bool outlives_error(recording_object *self) {
    if (!self->has_started || !PyErr_ExceptionMatches(PyExc_MemoryError)) {
        return false;
    }
    PyErr_Clear();
    nbp_allocated(NULL);
    return self->takes_no_code = true;
}

static PyObject *add_text(recording_object *self, PyObject *arguments) {
    PyObject *tree, *rows;
    int first_line;
    if (!is_open(self) ||
        !PyArg_ParseTuple(arguments, "OO!i", &tree, &PyList_Type, &rows, &first_line) ||
        !(nbp_traced_code_add_text(&self->recording->traced, tree, rows, first_line) ||
          outlives_error(self))) {
        return NULL;
    }
    return PyLong_FromSize_t(self->recording->traced.texts.count - 1);
}

static PyObject *add_code(recording_object *self, PyObject *arguments) {
    PyObject *code;
    Py_ssize_t text;
    int is_top_level;
    if (!is_open(self) ||
        !PyArg_ParseTuple(arguments, "O!np", &PyCode_Type, &code, &text, &is_top_level) ||
        !require((size_t)text < self->recording->traced.texts.count, "there is no such text")) {
        return NULL;
    }
    int64_t start_ticks = nbp_ticks();
    /* Frames may be under way in the new code. For all other code the two calls cancel out. */
    nbp_line_tracer *running =
        self->recording->traced.is_probed && !is_top_level ? nbp_probed_lines : NULL;
    if (running) {
        nbp_traced_code_note_running_frames(running, 1);
    }
    bool ok = self->takes_no_code ||
              nbp_traced_code_add(&self->recording->traced, code, (size_t)text, is_top_level) ||
              outlives_error(self);
    if (running && running == nbp_probed_lines) {
        nbp_traced_code_note_running_frames(running, -1);
    }
    if (stage_of(self) == NBP_RUNNING && nbp_this_thread) {
        nbp_this_thread->probe_ticks += nbp_ticks() - start_ticks;
    }
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *has_run(recording_object *self, PyObject *code) {
    return is_open(self) ? PyBool_FromLong(nbp_traced_code_has_run(&self->recording->traced, code))
                         : NULL;
}

static PyObject *listen_for_entries(recording_object *self, PyObject *arguments) {
    PyObject *callback, *names = NULL;
    if (!is_open(self) || !require(!self->has_started, "the recording has started") ||
        !PyArg_ParseTuple(arguments, "O|O!", &callback, &PySet_Type, &names)) {
        return NULL;
    }
    nbp_entries *entries = &self->recording->traced.entries;
    Py_XSETREF(entries->callback, Py_NewRef(callback));
    Py_XSETREF(entries->names, Py_XNewRef(names));
    Py_RETURN_NONE;
}

static PyObject *has_missed_entries(recording_object *self, PyObject *Py_UNUSED(unused)) {
    return is_open(self) ? PyBool_FromLong(self->recording->traced.entries.has_missed) : NULL;
}

static PyObject *start(recording_object *self, PyObject *outermost) {
    if (!is_open(self) || !require(!self->has_started, "a recording starts once")) {
        return NULL;
    }
    self->has_started = true;
    if (stage_of(self) == NBP_ABANDONED) {
        Py_RETURN_NONE;
    }
    return nbp_recording_start(self->recording, outermost == Py_None ? NULL : outermost)
               ? Py_NewRef(Py_None)
               : NULL;
}

static PyObject *halt(recording_object *self, PyObject *Py_UNUSED(unused)) {
    /* No other thread can reach it while the stop waits without the GIL. */
    nbp_recording *recording = self->recording;
    if (recording) {
        self->recording = NULL;
        nbp_recording_stop(recording);
        self->recording = recording;
    }
    Py_RETURN_NONE;
}

static PyObject *result(recording_object *self, PyObject *Py_UNUSED(unused)) {
    if (stage_of(self) != NBP_RUNNING && stage_of(self) != NBP_STOPPED) {
        Py_RETURN_NONE;
    }
    nbp_profile *profile = nbp_results_make(self->recording);
    return profile ? nbp_profile_to_python(&profile) : NULL;
}

static PyObject *close_recording(recording_object *self, PyObject *Py_UNUSED(unused)) {
    nbp_recording_destroy(&self->recording);
    Py_RETURN_NONE;
}

static PyObject *elapsed_ns(recording_object *self, PyObject *Py_UNUSED(unused)) {
    return PyLong_FromLongLong(
        stage_of(self) == NBP_RUNNING ? nbp_monotonic_ns() - self->recording->start_ns : 0);
}

static PyObject *overhead_ns(recording_object *self, PyObject *Py_UNUSED(unused)) {
    int64_t ticks = stage_of(self) == NBP_RUNNING
                        ? nbp_threads_probe_ticks() - self->recording->start_probe_ticks
                        : 0;
    return PyLong_FromDouble((double)ticks * nbp_ns_per_tick());
}

static PyObject *skip_moments(recording_object *self, PyObject *skips) {
    if (stage_of(self) == NBP_RUNNING) {
        nbp_threads_lock();
        self->recording->sampling.causes.skips_moments = skips == Py_True;
        nbp_threads_unlock();
    }
    Py_RETURN_NONE;
}

static PyObject *is_live(recording_object *self, void *Py_UNUSED(unused)) {
    NBP_EXCLUSIVE_SCOPE();
    return PyBool_FromLong(stage_of(self) == NBP_NOT_STARTED || stage_of(self) == NBP_RUNNING);
}

static PyGetSetDef recording_properties[] = {{"_is_live", (getter)is_live, NULL, NULL, NULL}, {0}};

static PyMethodDef recording_methods[] = {
    {"_add_rows", NBP_METHOD(add_rows), METH_VARARGS, NULL},
    {"_set_traced", NBP_METHOD(set_traced), METH_VARARGS, NULL},
    {"_add_text", NBP_METHOD(add_text), METH_VARARGS, NULL},
    {"_add_code", NBP_METHOD(add_code), METH_VARARGS, NULL},
    {"_drop_hits", NBP_METHOD(drop_hits), METH_O, NULL},
    {"_has_run", NBP_METHOD(has_run), METH_O, NULL},
    {"_listen", NBP_METHOD(listen_for_entries), METH_VARARGS, NULL},
    {"_has_missed_entries", NBP_METHOD(has_missed_entries), METH_NOARGS, NULL},
    {"_start", NBP_METHOD(start), METH_O, NULL},
    {"_halt", NBP_METHOD(halt), METH_NOARGS, NULL},
    {"_result", NBP_METHOD(result), METH_NOARGS, NULL},
    {"close", NBP_METHOD(close_recording), METH_NOARGS, NULL},
    {"overhead_ns", NBP_METHOD(overhead_ns), METH_NOARGS, NULL},
    {"skip_moments", NBP_METHOD(skip_moments), METH_O, NULL},
    {"elapsed_ns", NBP_METHOD(elapsed_ns), METH_NOARGS, NULL},
    {0},
};

static PyTypeObject recording_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof._core.tracer.Recording",
    .tp_basicsize = sizeof(recording_object),
    .tp_new = PyType_GenericNew,
    .tp_init = (initproc)recording_init,
    .tp_dealloc = (destructor)recording_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .tp_methods = recording_methods,
    .tp_getset = recording_properties,
};

nbp_recording *nbp_recording_from_python(PyObject *object) {
    return PyObject_TypeCheck(object, &recording_type) ? ((recording_object *)object)->recording
                                                       : NULL;
}

/* In C, because a Python function can be interrupted before its first statement. */
static PyObject *call_with_retry(PyObject *function, PyObject *arguments, PyObject *keywords) {
    PyObject *result = PyObject_Call(function, arguments, keywords);
    if (!result && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        Py_XDECREF(PyObject_Call(function, arguments, keywords));
        Py_XDECREF(traceback); /* its frames are ours */
        PyErr_Restore(type, value, NULL);
    }
    return result;
}

static PyObject *retry_on_interrupt(PyObject *module, PyObject *function) {
    static PyMethodDef definition = {"call_with_retry", NBP_METHOD(call_with_retry),
                                     METH_VARARGS | METH_KEYWORDS, NULL};
    PyObject *name = PyModule_GetNameObject(module);
    PyObject *wrapper = name ? PyCFunction_NewEx(&definition, function, name) : NULL;
    PyObject *method = wrapper ? PyInstanceMethod_New(wrapper) : NULL;
    Py_XDECREF(wrapper);
    Py_XDECREF(name);
    return method;
}

PyObject *nbp_tracer_module(void) {
    static PyMethodDef functions[] = {{"retry_on_interrupt", retry_on_interrupt, METH_O, NULL},
                                      {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.tracer",
                                     .m_size = -1, .m_methods = functions};
    nbp_clock_init();
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        (!nbp_fork_watch(module) || PyModule_AddType(module, &recording_type) < 0 ||
         PyModule_AddObjectRef(module, "HAS_GIL", nbp_has_gil() ? Py_True : Py_False) < 0 ||
         PyModule_AddIntConstant(module, "LIBRARY", NBP_ORIGIN_LIBRARY) < 0 ||
         PyModule_AddIntConstant(module, "OWN", NBP_ORIGIN_OWN) < 0 ||
         PyModule_AddIntConstant(module, "MACHINERY", NBP_ORIGIN_MACHINERY) < 0 ||
         PyModule_AddIntConstant(module, "PLUMBING", NBP_ORIGIN_PLUMBING) < 0)) {
        Py_CLEAR(module);
    }
    return module;
}
