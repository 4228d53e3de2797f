/* Callbacks of the function view, which the event meter times now and then.
 *
 * For monitoring.c alone. Python 3.12 and later; needs the GIL. */
#ifndef NBP_TRACER_CPYTHON_METERED_CALLBACK_H
#define NBP_TRACER_CPYTHON_METERED_CALLBACK_H

#include "tracer/cpython/probes.h"
#include "tracer/recording/clock.h"

/* `given` is what sys.monitoring passes to a callback. */
typedef PyObject *nbp_call_handler(nbp_callees *callees, PyObject *const *given);

static inline nbp_metered_kind nbp_metered_start(PyObject *code) {
    const int with_work =
        CO_VARARGS | CO_VARKEYWORDS | CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR;
    return ((PyCodeObject *)code)->co_flags & with_work ? NBP_METERED_OTHER
                                                        : NBP_METERED_PLAIN_START;
}

static inline nbp_metered_kind nbp_metered_call(PyObject *callable) {
    return PyFunction_Check(callable) ? NBP_METERED_PYTHON_CALL : NBP_METERED_CALL;
}

/* Inlined, so that the handler is too, and runs as it does when it is not timed. */
__attribute__((always_inline)) static inline PyObject *nbp_meter_callback(nbp_call_handler *handle,
                                                                          nbp_metered_kind kind,
                                                                          nbp_callees *callees,
                                                                          PyObject *const *given) {
    nbp_thread *thread = nbp_thread_under_gil();
    nbp_metered_event *record = nbp_event_meter_record(&callees->meter);
    if (!thread) {
        nbp_event_meter_pause(&callees->meter);
        return Py_None;
    }
    if (!record) {
        nbp_callees_end_burst(callees, thread);
        return handle(callees, given);
    }
    const double cost_in_clock_readings = 2.5; /* two of them, and the stores */
    thread->probe_ticks += (int64_t)(cost_in_clock_readings * callees->tracer.costs.clock_ticks);
    int64_t probe_ticks = thread->probe_ticks;
    record->kind = kind;
    record->start_ticks = nbp_ticks();
    PyObject *result = handle(callees, given);
    record->path = nbp_thread_call_path(thread);
    record->charged_ticks = thread->probe_ticks - probe_ticks;
    record->end_ticks = nbp_ticks();
    return result;
}

/* Defines the callback `name`. Its body follows. Both that and `kind` may use `callees` and
 * `given`. */
#define NBP_METERED_CALLBACK(name, kind)                                                           \
    static inline nbp_call_handler name##_body;                                                    \
    __attribute__((noinline)) static PyObject *name##_timed(nbp_callees *callees,                  \
                                                            PyObject *const *given) {              \
        return nbp_meter_callback(name##_body, kind, callees, given);                              \
    }                                                                                              \
    static PyObject *name(PyObject *Py_UNUSED(self), PyObject *const *given,                       \
                          size_t Py_UNUSED(count), PyObject *Py_UNUSED(keywords)) {                \
        nbp_callees *callees = nbp_probed_calls;                                                   \
        if (!callees) {                                                                            \
            return Py_None;                                                                        \
        }                                                                                          \
        return nbp_event_meter_is_due(&callees->meter) ? name##_timed(callees, given)              \
                                                       : name##_body(callees, given);              \
    }                                                                                              \
    static inline PyObject *name##_body(nbp_callees *callees, PyObject *const *given)

#endif
