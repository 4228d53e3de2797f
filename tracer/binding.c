/* The tracer in Python's hands: nbprof._core.tracer. Its stub describes each method. */
#include "tracer/recording/python/sites.h"

#include "base/shortage.h"
#include "tracer/profile/binding.h"
#include "tracer/recording/clock.h"

typedef struct {
    PyObject_HEAD
    nbp_recording *recording; /* NULL once closed */
    PyObject *result;
    bool has_started;
    bool takes_no_code; /* memory ran out, and a text may be half read */
} recorder;

static bool add_origins(nbp_origins *origins, PyObject *rules) {
    bool ok = true;
    for (Py_ssize_t at = 0; ok && at < PyList_GET_SIZE(rules); at++) {
        PyObject *prefix, *owner = NULL;
        int origin;
        ok = PyArg_ParseTuple(PyList_GET_ITEM(rules, at), "Ui", &prefix, &origin) &&
             (nbp_origins_add(origins, nbp_utf8(prefix, &owner), origin) || PyErr_NoMemory());
        Py_XDECREF(owner);
    }
    return ok;
}

static PyObject *recorder_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"lines",      "calls",  "sample",     "sample_interval_ns",
                            "max_events", "device", "cupti_path", "max_device_records",
                            "origins",    NULL};
    int lines, calls, sample;
    long long interval_ns, max_events, max_device_records;
    const char *device, *cupti_path;
    PyObject *origins;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "pppLLszLO!", names, &lines, &calls,
                                     &sample, &interval_ns, &max_events, &device, &cupti_path,
                                     &max_device_records, &PyList_Type, &origins)) {
        return NULL;
    }
    nbp_recording_settings settings = {lines,
                                       calls,
                                       sample,
                                       interval_ns,
                                       {.device = device,
                                        .cupti_path = cupti_path,
                                        .max_device_records = max_device_records,
                                        .max_events = max_events}};
    recorder *self = (recorder *)type->tp_alloc(type, 0);
    if (self && !((self->recording = nbp_recording_new(&settings)) &&
                  add_origins(&self->recording->origins, origins))) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void recorder_dealloc(recorder *self) {
    nbp_recording_destroy(&self->recording);
    Py_XDECREF(self->result);
    Py_TYPE(self)->tp_free(self);
}

static bool require(bool condition, const char *complaint) {
    if (!condition) {
        PyErr_SetString(PyExc_RuntimeError, complaint);
    }
    return condition;
}

static bool is_open(const recorder *self) {
    return require(self->recording, "the recording is closed");
}

static bool is_running(const recorder *self) {
    return is_open(self) && require(self->recording->is_running, "the recording is not running");
}

static PyObject *add_rows(recorder *self, PyObject *arguments) {
    PyObject *file, *rows, *file_owner;
    if (!is_open(self) || !PyArg_ParseTuple(arguments, "UO!", &file, &PyList_Type, &rows)) {
        return NULL;
    }
    nbp_sources *sources = &self->recording->traced.sources;
    size_t first = sources->rows.count;
    const char *file_name = nbp_utf8(file, &file_owner);
    bool ok = true;
    for (Py_ssize_t at = 0; ok && at < PyList_GET_SIZE(rows); at++) {
        PyObject *text, *owner = NULL;
        int line;
        ok = PyArg_ParseTuple(PyList_GET_ITEM(rows, at), "iU", &line, &text) &&
             (nbp_sources_add_row(sources, file_name, line, nbp_utf8(text, &owner)) ||
              PyErr_NoMemory());
        Py_XDECREF(owner);
    }
    Py_XDECREF(file_owner);
    return ok ? PyLong_FromSize_t(first) : NULL;
}

static PyObject *set_traced(recorder *self, PyObject *arguments) {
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

/* A cell that has begun goes on without further probes, and its profile gets a note. */
static bool outlives_error(recorder *self) {
    if (!self->has_started || !PyErr_ExceptionMatches(PyExc_MemoryError)) {
        return false;
    }
    PyErr_Clear();
    nbp_allocated(NULL);
    return self->takes_no_code = true;
}

static PyObject *add_text(recorder *self, PyObject *arguments) {
    PyObject *tree, *rows;
    if (!is_open(self) || !PyArg_ParseTuple(arguments, "OO!", &tree, &PyList_Type, &rows) ||
        !(nbp_traced_code_add_text(&self->recording->traced, tree, rows) || outlives_error(self))) {
        return NULL;
    }
    return PyLong_FromSize_t(self->recording->traced.texts.count - 1);
}

static PyObject *add_code(recorder *self, PyObject *arguments) {
    PyObject *code;
    Py_ssize_t text;
    int is_top_level;
    if (!is_open(self) ||
        !PyArg_ParseTuple(arguments, "O!np", &PyCode_Type, &code, &text, &is_top_level) ||
        !require((size_t)text < self->recording->traced.texts.count, "there is no such text")) {
        return NULL;
    }
    int64_t start_ticks = nbp_ticks();
    bool ok = self->takes_no_code ||
              nbp_traced_code_add(&self->recording->traced, code, (size_t)text, is_top_level) ||
              outlives_error(self);
    if (self->recording->is_running && nbp_this_thread) {
        nbp_this_thread->probe_ticks += nbp_ticks() - start_ticks;
    }
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *start(recorder *self, PyObject *outermost) {
    if (!is_open(self) || !require(!self->has_started, "a recording starts once")) {
        return NULL;
    }
    self->has_started = true;
    return nbp_recording_start(self->recording, outermost == Py_None ? NULL : outermost)
               ? Py_NewRef(Py_None)
               : NULL;
}

static bool has_run(const recorder *self) {
    return is_open(self) && require(self->recording->start_ticks, "the recording never started");
}

static PyObject *halt(recorder *self, PyObject *Py_UNUSED(unused)) {
    if (!has_run(self)) {
        return NULL;
    }
    nbp_recording_halt(self->recording);
    Py_RETURN_NONE;
}

static PyObject *stop(recorder *self, PyObject *Py_UNUSED(unused)) {
    if (self->result || !has_run(self)) {
        return Py_XNewRef(self->result);
    }
    /* No other thread can reach it while the stop waits without the GIL. */
    nbp_recording *recording = self->recording;
    self->recording = NULL;
    nbp_profile *profile = nbp_recording_stop(recording);
    nbp_recording_destroy(&recording);
    self->result = profile ? nbp_profile_to_python(&profile) : NULL;
    return Py_XNewRef(self->result);
}

static PyObject *close_recorder(recorder *self, PyObject *Py_UNUSED(unused)) {
    nbp_recording_destroy(&self->recording);
    Py_RETURN_NONE;
}

static PyObject *elapsed_ns(recorder *self, PyObject *Py_UNUSED(unused)) {
    return is_running(self) ? PyLong_FromLongLong(nbp_monotonic_ns() - self->recording->start_ns)
                            : NULL;
}

static PyObject *current_line(recorder *self, PyObject *Py_UNUSED(unused)) {
    bool has_lines =
        self->recording && self->recording->is_running && self->recording->settings.lines;
    uint32_t row = has_lines ? nbp_sites_current_row(self->recording) : NBP_NOWHERE;
    return row == NBP_NOWHERE ? Py_NewRef(Py_None) : PyLong_FromUnsignedLong(row);
}

static PyMethodDef recorder_methods[] = {
    {"add_rows", NBP_METHOD(add_rows), METH_VARARGS, NULL},
    {"set_traced", NBP_METHOD(set_traced), METH_VARARGS, NULL},
    {"add_text", NBP_METHOD(add_text), METH_VARARGS, NULL},
    {"add_code", NBP_METHOD(add_code), METH_VARARGS, NULL},
    {"start", NBP_METHOD(start), METH_O, NULL},
    {"halt", NBP_METHOD(halt), METH_NOARGS, NULL},
    {"stop", NBP_METHOD(stop), METH_NOARGS, NULL},
    {"close", NBP_METHOD(close_recorder), METH_NOARGS, NULL},
    {"elapsed_ns", NBP_METHOD(elapsed_ns), METH_NOARGS, NULL},
    {"current_line", NBP_METHOD(current_line), METH_NOARGS, NULL},
    {0},
};

static PyTypeObject recorder_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof._core.tracer.Recorder",
    .tp_basicsize = sizeof(recorder),
    .tp_new = recorder_new,
    .tp_dealloc = (destructor)recorder_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_methods = recorder_methods,
};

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
    if (module && (PyModule_AddType(module, &recorder_type) < 0 ||
                   PyModule_AddIntConstant(module, "LIBRARY", NBP_ORIGIN_LIBRARY) < 0 ||
                   PyModule_AddIntConstant(module, "OWN", NBP_ORIGIN_OWN) < 0 ||
                   PyModule_AddIntConstant(module, "MACHINERY", NBP_ORIGIN_MACHINERY) < 0 ||
                   PyModule_AddIntConstant(module, "PLUMBING", NBP_ORIGIN_PLUMBING) < 0)) {
        Py_CLEAR(module);
    }
    return module;
}
