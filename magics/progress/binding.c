/* nbprof._core.progress: live reports and checkpoints. Its stub describes each method. */
#include "magics/progress/python/snapshots.h"

#include "magics/progress/checkpoints.h"
#include "magics/progress/python/live.h"
#include "magics/report/binding.h"
#include "tracer/binding.h"
#include "tracer/cpython/exclusion.h"
#include "tracer/profile/binding.h"
#include "tracer/recording/clock.h"

enum {
    FIRST_UPDATE_NS = 300000000,
    UPDATE_NS = 1000000000,
    GIL_PATIENCE_NS = 250000000,
    REST_PER_UPDATE = 20, /* a large profile is shown less often, so as not to slow the run */
};

typedef struct {
    PyObject_HEAD
    nbp_snapshots snapshots;
    nbp_background *thread;
    bool has_started, has_stopped;
    PyObject *followed, *shown; /* what the extras and `live` borrow from */

    /* The thread's, while it runs. */
    nbp_live live;
    NBP_ARRAY(nbp_checkpoint_file) files;
    int64_t checkpoint_ns, next_checkpoint_ns, next_update_ns;
    nbp_profile *latest; /* of the snapshots */
} progress_object;

static void update(progress_object *self, const nbp_profile *snapshot) {
    nbp_profile *sampled = snapshot ? NULL : nbp_snapshots_sample(&self->snapshots, 0);
    if (sampled) {
        nbp_profile_note(sampled, "Native code holds the GIL, so for now there are only samples.");
    }
    if (snapshot || sampled) {
        nbp_live_show(&self->live, snapshot ? snapshot : sampled);
    }
    nbp_profile_destroy(&sampled);
}

static void save(progress_object *self, bool has_snapshot) {
    int64_t views = self->latest ? self->latest->views : 0;
    nbp_profile *sampled = has_snapshot ? NULL : nbp_snapshots_sample(&self->snapshots, views);
    if (has_snapshot || sampled) {
        nbp_checkpoint_save(self->files.items, self->files.count, self->latest, sampled);
    }
    nbp_profile_destroy(&sampled);
}

static int64_t next_turn_ns(const progress_object *self) {
    return Py_MIN(self->next_update_ns, self->next_checkpoint_ns);
}

static int64_t take_turn(void *context) {
    progress_object *self = context;
    int64_t start_ns = nbp_monotonic_ns();
    nbp_profile *snapshot = nbp_snapshots_take(&self->snapshots, start_ns + GIL_PATIENCE_NS);
    if (snapshot) {
        nbp_profile_destroy(&self->latest);
        self->latest = snapshot;
    }
    if (start_ns >= self->next_checkpoint_ns) {
        save(self, snapshot);
        self->next_checkpoint_ns = start_ns + self->checkpoint_ns;
    }
    if (start_ns >= self->next_update_ns) {
        int64_t before_ns = nbp_thread_cpu_ns();
        update(self, snapshot);
        int64_t cost_ns = nbp_thread_cpu_ns() - before_ns;
        self->next_update_ns = start_ns + Py_MAX(UPDATE_NS, cost_ns * REST_PER_UPDATE);
    }
    return next_turn_ns(self);
}

static PyObject *progress_new(PyTypeObject *type, PyObject *Py_UNUSED(arguments),
                              PyObject *Py_UNUSED(keywords)) {
    progress_object *self = (progress_object *)type->tp_alloc(type, 0);
    if (self) {
        nbp_snapshots_init(&self->snapshots);
    }
    return (PyObject *)self;
}

static PyObject *save_to(progress_object *self, PyObject *arguments) {
    PyObject *path, *report;
    int gzip, replace;
    long long interval_ns;
    if (self->has_started) {
        return PyErr_Format(PyExc_RuntimeError, "it has already started");
    }
    if (!PyArg_ParseTuple(arguments, "O&LppO", PyUnicode_FSConverter, &path, &interval_ns, &gzip,
                          &replace, &report)) {
        return NULL;
    }
    nbp_checkpoint_file file = {.path = strdup(PyBytes_AS_STRING(path)),
                                .mode = {.gzip = gzip, .replace = replace},
                                .is_report = report != Py_None};
    Py_DECREF(path);
    bool is_read = !file.is_report || nbp_report_request_from_python(report, &file.request);
    nbp_checkpoint_file *added = is_read && file.path ? nbp_array_push(&self->files) : NULL;
    if (!added) {
        free(file.path);
        return is_read ? PyErr_NoMemory() : NULL;
    }
    *added = file;
    self->checkpoint_ns = interval_ns;
    Py_RETURN_NONE;
}

static PyObject *show_in(progress_object *self, PyObject *arguments) {
    nbp_live live = {0};
    PyObject *place;
    if (self->has_started) {
        return PyErr_Format(PyExc_RuntimeError, "it has already started");
    }
    if (!PyArg_ParseTuple(arguments, "OsO&", &place, &live.display_id,
                          nbp_report_request_from_python, &live.request)) {
        return NULL;
    }
    if (PyCapsule_IsValid(place, NBP_OUTLET_NAME)) {
        live.outlet = PyCapsule_GetPointer(place, NBP_OUTLET_NAME);
    } else if (PyCallable_Check(place)) {
        live.update = place;
    } else if (!PyArg_Parse(place, "i", &live.pane.descriptor)) {
        return NULL;
    }
    self->live = live;
    Py_XSETREF(self->shown, Py_NewRef(arguments));
    Py_RETURN_NONE;
}

static bool start_threads(progress_object *self) {
    int64_t now_ns = nbp_monotonic_ns();
    self->has_started = true;
    self->next_update_ns = self->shown ? now_ns + FIRST_UPDATE_NS : NBP_WHEN_WOKEN;
    self->next_checkpoint_ns = self->files.count ? now_ns + self->checkpoint_ns : NBP_WHEN_WOKEN;
    nbp_job job = {.name = "nbprof-progress",
                   .turn = take_turn,
                   .context = self,
                   .first_ns = next_turn_ns(self)};
    Py_BEGIN_ALLOW_THREADS
    self->thread = nbp_snapshots_start(&self->snapshots) ? nbp_background_start(job) : NULL;
    Py_END_ALLOW_THREADS
    return self->thread;
}

static PyObject *follow(progress_object *self, PyObject *arguments) {
    PyObject *recording, *earlier;
    nbp_profile *earlier_profile = NULL;
    nbp_snapshot_extras extras = {0};
    long long rank;
    int is_script;
    if (!PyArg_ParseTuple(arguments, "OO!O!OLp", &recording, &PyList_Type, &extras.notes,
                          &PyList_Type, &extras.steps, &earlier, &rank, &is_script) ||
        (earlier != Py_None && !nbp_profile_from_python(earlier, &earlier_profile))) {
        return NULL;
    }
    if (self->has_stopped || self->snapshots.process_id != getpid()) {
        Py_RETURN_TRUE;
    }
    /* Not the recording, which refers to this, and says itself when it ends. */
    PyObject *followed = PyTuple_Pack(3, extras.notes, extras.steps, earlier);
    if (!followed) {
        return NULL;
    }
    extras.earlier = earlier_profile;
    extras.rank = rank;
    extras.is_script = is_script;
    nbp_snapshots_follow(&self->snapshots, nbp_recording_from_python(recording), extras);
    Py_XSETREF(self->followed, followed);
    return PyBool_FromLong(self->has_started || start_threads(self));
}

static void stop_threads(progress_object *self) {
    nbp_snapshots_follow(&self->snapshots, NULL, (nbp_snapshot_extras){0});
    if (self->has_stopped) {
        return;
    }
    self->has_stopped = true;
    /* A finalizer may have run inside an update, and at Python's exit a thread that waits for the
     * GIL never ends. Then the threads stay, with nothing to do. */
    if (self->thread && (!Py_IsInitialized() || nbp_background_is_caller(self->thread))) {
        nbp_pane_close(&self->live.pane);
        return;
    }
    Py_BEGIN_ALLOW_THREADS
    nbp_background_stop(&self->thread);
    nbp_snapshots_stop(&self->snapshots);
    Py_END_ALLOW_THREADS
    if (self->snapshots.process_id == getpid()) {
        nbp_pane_close(&self->live.pane);
        nbp_profile_destroy(&self->latest);
    }
}

static PyObject *stop(progress_object *self, PyObject *Py_UNUSED(unused)) {
    stop_threads(self);
    PyObject *written = PyList_New(0);
    for (size_t at = 0; written && at < self->files.count; at++) {
        if (self->files.items[at].is_written && self->snapshots.process_id == getpid()) {
            nbp_list_append(&written, PyUnicode_DecodeFSDefault(self->files.items[at].path));
        }
    }
    return written;
}

static void progress_dealloc(progress_object *self) {
    NBP_EXCLUSIVE_SCOPE();
    stop_threads(self);
    if (self->thread) {
        return;
    }
    for (size_t at = 0; at < self->files.count; at++) {
        free(self->files.items[at].path);
    }
    nbp_array_free(&self->files);
    Py_XDECREF(self->followed);
    Py_XDECREF(self->shown);
    Py_TYPE(self)->tp_free(self);
}

PyObject *nbp_progress_module(void) {
    static PyMethodDef methods[] = {
        {"save_to", NBP_METHOD(save_to), METH_VARARGS, NULL},
        {"show_in", NBP_METHOD(show_in), METH_VARARGS, NULL},
        {"follow", NBP_METHOD(follow), METH_VARARGS, NULL},
        {"stop", NBP_METHOD(stop), METH_NOARGS, NULL},
        {0},
    };
    static PyTypeObject type = {
        PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof._core.progress.Reporter",
        .tp_basicsize = sizeof(progress_object),
        .tp_new = progress_new,
        .tp_dealloc = (destructor)progress_dealloc,
        .tp_flags = Py_TPFLAGS_DEFAULT,
        .tp_methods = methods,
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.progress",
                                     .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddType(module, &type) < 0) {
        Py_CLEAR(module);
    }
    return module;
}
