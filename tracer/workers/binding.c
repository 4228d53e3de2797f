/* nbprof._core.workers. Its stub describes each method. */
#include "tracer/workers/binding.h"

#include "tracer/calls/python/origin_rules.h"
#include "tracer/cpython/fingerprint.h"
#include "tracer/recording/clock.h"
#include "tracer/sampling/sampler.h"
#include "tracer/workers/log_transfer.h"

typedef struct {
    PyObject_HEAD
    nbp_watch *watch;
    nbp_sampler *sampler; /* only where it runs without a recording */
} watch_object;

uint64_t nbp_shape_of(PyObject *object) {
    const PyCodeObject *code = (const PyCodeObject *)object;
    PyObject *name;
    uint64_t shape = nbp_code_shape(nbp_utf8(code->co_qualname, &name), code->co_firstlineno,
                                    (const uint8_t *)PyBytes_AS_STRING(code->co_linetable),
                                    (size_t)PyBytes_GET_SIZE(code->co_linetable));
    Py_XDECREF(name);
    return shape;
}

static PyObject *watch_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"is_wanted", "max_events", "origins", NULL};
    int is_wanted;
    Py_ssize_t max_events;
    PyObject *origins;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "pnO!", names, &is_wanted, &max_events,
                                     &PyList_Type, &origins)) {
        return NULL;
    }
    watch_object *self = (watch_object *)type->tp_alloc(type, 0);
    if (self &&
        !(((self->watch = nbp_watch_new(is_wanted, (size_t)max_events)) || PyErr_NoMemory()) &&
          nbp_origins_add_from_python(&self->watch->origins, origins))) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static bool is_forked_copy(const watch_object *self) {
    return self->watch && self->watch->owner_id != getpid();
}

static void watch_dealloc(watch_object *self) {
    (is_forked_copy(self) ? nbp_sampler_forget : nbp_sampler_stop)(&self->sampler);
    nbp_watch_destroy(&self->watch);
    Py_TYPE(self)->tp_free(self);
}

/* Nothing that can run Python may be called before the unlock. */
static bool lock(const watch_object *self) {
    return !is_forked_copy(self) && pthread_mutex_lock(&self->watch->lock) == 0;
}

static void unlock(const watch_object *self) {
    pthread_mutex_unlock(&self->watch->lock);
}

static bool lacks_file(const nbp_worker_code *code) {
    return code->is_pickled && strcmp(code->file, NBP_PICKLED_FILE) == 0;
}

static PyObject *pickled_names(watch_object *self, PyObject *Py_UNUSED(unused)) {
    PyObject *names = PySet_New(NULL);
    for (size_t at = 0; names && lock(self); at++) {
        const nbp_worker_log *log = &self->watch->log;
        nbp_worker_code code = at < log->codes.count ? log->codes.items[at] : (nbp_worker_code){0};
        unlock(self);
        if (!code.name) {
            break;
        }
        PyObject *name = lacks_file(&code) ? nbp_string_to_python(code.name) : NULL;
        if (lacks_file(&code) && (!name || PySet_Add(names, name) < 0)) {
            Py_CLEAR(names);
        }
        Py_XDECREF(name);
    }
    return names;
}

static PyObject *recognise(watch_object *self, PyObject *arguments) {
    PyObject *code, *owner;
    if (!PyArg_ParseTuple(arguments, "O!", &PyCode_Type, &code)) {
        return NULL;
    }
    uint64_t shape = nbp_shape_of(code);
    uint64_t exact = nbp_exact_shape(shape, nbp_fingerprint_of((PyCodeObject *)code));
    const char *file = nbp_utf8(((PyCodeObject *)code)->co_filename, &owner);
    if (lock(self)) {
        nbp_worker_log *log = &self->watch->log;
        for (size_t at = 0; at < log->codes.count; at++) {
            nbp_worker_code *copy = &log->codes.items[at];
            if ((copy->shape == exact || copy->shape == shape) && lacks_file(copy)) {
                copy->file = nbp_worker_log_keep(log, file);
            }
        }
        unlock(self);
    }
    Py_XDECREF(owner);
    Py_RETURN_NONE;
}

static long sample_alone(void *watch, int64_t Py_UNUSED(weight_ticks)) {
    nbp_watch_look(watch, 0);
    return 0;
}

static PyObject *start_alone(watch_object *self, PyObject *arguments) {
    nbp_pace pace = {.ramp = 10, .rest_per_cost = 80};
    long long interval_ns;
    if (!PyArg_ParseTuple(arguments, "L", &interval_ns)) {
        return NULL;
    }
    if (!self->watch->start_ns && !is_forked_copy(self)) {
        pace.interval_ns = interval_ns;
        nbp_watch_prepare(self->watch, true);
        nbp_watch_start(self->watch, nbp_monotonic_ns());
        self->sampler = nbp_sampler_start("nbprof-workers", pace, sample_alone, self->watch);
    }
    return self->sampler ? Py_NewRef(Py_None)
                         : PyErr_Format(PyExc_OSError, "the sampler could not be started");
}

static PyObject *stop_alone(watch_object *self, PyObject *Py_UNUSED(unused)) {
    if (!self->sampler || is_forked_copy(self)) {
        return PyErr_Format(PyExc_RuntimeError, "the sampler is not running");
    }
    nbp_sampler_stop(&self->sampler);
    nbp_watch_stop(self->watch, nbp_monotonic_ns() - self->watch->start_ns);
    char *text = nbp_worker_log_write(&self->watch->log);
    PyObject *result = text ? nbp_string_to_python(text) : PyErr_NoMemory();
    free(text);
    return result;
}

static PyObject *expect_cluster(watch_object *self, PyObject *arguments) {
    int id;
    if (!PyArg_ParseTuple(arguments, "i", &id)) {
        return NULL;
    }
    bool ok = true;
    if (lock(self)) {
        self->watch->has_cluster = true;
        int *slot = id ? nbp_array_push(&self->watch->ignored) : NULL;
        if (slot) {
            *slot = id;
        }
        ok = slot || !id;
        unlock(self);
    }
    return ok ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyObject *add_log(watch_object *self, PyObject *arguments) {
    const char *text, *host;
    long long start_ns;
    nbp_error error = {0};
    if (!PyArg_ParseTuple(arguments, "ssL", &text, &host, &start_ns)) {
        return NULL;
    }
    if (lock(self)) {
        nbp_worker_log_add(&self->watch->log, text, host, start_ns - self->watch->start_ns, &error);
        unlock(self);
    }
    return error.kind ? nbp_raise(&error) : Py_NewRef(Py_None);
}

static PyMethodDef watch_methods[] = {
    {"pickled_names", NBP_METHOD(pickled_names), METH_NOARGS, NULL},
    {"recognise", NBP_METHOD(recognise), METH_VARARGS, NULL},
    {"start_alone", NBP_METHOD(start_alone), METH_VARARGS, NULL},
    {"stop_alone", NBP_METHOD(stop_alone), METH_NOARGS, NULL},
    {"expect_cluster", NBP_METHOD(expect_cluster), METH_VARARGS, NULL},
    {"add_log", NBP_METHOD(add_log), METH_VARARGS, NULL},
    {0},
};

static PyTypeObject watch_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof._core.workers.Watch",
    .tp_basicsize = sizeof(watch_object),
    .tp_new = watch_new,
    .tp_dealloc = (destructor)watch_dealloc,
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_methods = watch_methods,
};

nbp_watch *nbp_watch_from_python(PyObject *object) {
    if (!Py_IS_TYPE(object, &watch_type)) {
        PyErr_Format(PyExc_TypeError, "expected a Watch, not %s", Py_TYPE(object)->tp_name);
        return NULL;
    }
    return ((watch_object *)object)->watch;
}

PyObject *nbp_workers_module(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "nbprof._core.workers",
                                     .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddType(module, &watch_type) < 0) {
        Py_CLEAR(module);
    }
    return module;
}
