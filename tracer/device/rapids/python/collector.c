/* The calls that RAPIDS routes, as a collector. Its adapter is an nbprof._adapters._rapids.Hooks.
 */
#include "tracer/recording/python/collector.h"

#include "tracer/device/rapids/python/counter.h"

typedef struct {
    nbp_recording *recording;
    PyObject *adapter; /* borrowed from the recording */
    nbp_rapids_counter *counter;
} collector;

static nbp_collector_need need(const nbp_recording_settings *settings) {
    return nbp_adapter(settings, "rapids") ? NBP_EXCLUSIVE : NBP_UNWANTED;
}

/* An interrupt waits until the hooks are out. Any other error is shown, and fails no cell. */
static void close_rapids(void *state) {
    collector *self = state;
    self->counter->recording = NULL;
    PyObject *result = PyObject_CallMethod(self->adapter, "remove", NULL);
    if (!result && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) {
        PyErr_SetInterrupt();
        PyErr_Clear();
    } else if (!result) {
        PyErr_WriteUnraisable(self->adapter);
    }
    Py_XDECREF(result);
}

static void destroy(void *state) {
    Py_XDECREF(((collector *)state)->counter);
    free(state);
}

static void *open_rapids(nbp_recording *recording) {
    collector *self = malloc(sizeof *self);
    if (!self) {
        return PyErr_NoMemory();
    }
    *self = (collector){recording, nbp_adapter(&recording->settings, "rapids"),
                        nbp_rapids_counter_new()};
    PyObject *result =
        self->counter ? PyObject_CallMethod(self->adapter, "install", "O", self->counter) : NULL;
    if (!result) {
        destroy(self);
        return NULL;
    }
    Py_DECREF(result);
    return self;
}

static void start(void *state) {
    collector *self = state;
    self->counter->recording = self->recording;
}

static void stop(void *state, int64_t Py_UNUSED(now_ticks)) {
    ((collector *)state)->counter->recording = NULL;
}

static bool publish(void *state, nbp_publication *publication) {
    const nbp_rapids_counter *counter = ((collector *)state)->counter;
    nbp_dispatches_publish(&counter->dispatches, publication->profile);
    if (counter->met_unknown_result) {
        nbp_profile_note(publication->profile,
                         "Some calls that RAPIDS routed were not counted: nbprof does "
                         "not know how this version reports them.");
    }
    return true;
}

/* It has no `taken_note`: the adapter gives one only for an accelerator that is in use. */
const nbp_collector nbp_rapids_collector = {
    .name = "rapids",
    .need = need,
    .open = open_rapids,
    .start = start,
    .stop = stop,
    .close = close_rapids,
    .snapshot = publish,
    .publish = publish,
    .destroy = destroy,
};
