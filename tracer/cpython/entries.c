#include "tracer/cpython/entries.h"

#include "tracer/cpython/exclusion.h"
#include "tracer/cpython/probes.h"
#include "tracer/recording/clock.h"

enum {
    NOTICED = 1 /* a bit in the values of `touched` */
};

typedef struct {
    nbp_entries *listener;
    nbp_map touched; /* from a code object's address to a weak reference to it */
    int watcher;     /* of new code objects, or -1 */
} channel_state;

static channel_state channels[NBP_ENTRY_CHANNELS];
static bool is_silenced; /* in a forked child, until the parent's listeners are closed */

static PyObject *reference_in(uint64_t value) {
    return (PyObject *)(uintptr_t)(value & ~(uint64_t)NOTICED);
}

static bool is_noticed(const channel_state *channel, PyObject *code) {
    uint64_t value = nbp_map_get(&channel->touched, (uintptr_t)code);
    PyObject *living = NULL;
    if (value & NOTICED) {
        PyWeakref_GetRef(reference_in(value), &living);
        Py_XDECREF(living);
    }
    return living == code;
}

static bool remember(channel_state *channel, PyObject *code, uint64_t flags) {
    PyObject *reference = PyWeakref_NewRef(code, NULL);
    PyObject *earlier = reference_in(nbp_map_get(&channel->touched, (uintptr_t)code));
    bool ok = reference && channel->listener &&
              nbp_map_put(&channel->touched, (uintptr_t)code, (uintptr_t)reference | flags);
    Py_XDECREF(ok ? earlier : reference);
    return ok;
}

static void miss(channel_state *channel) {
    PyErr_Clear();
    if (channel->listener) {
        channel->listener->has_missed = true;
    }
}

/* Looking up a subclass of str could run Python. */
static bool may_hold(PyObject *names, PyObject *name) {
    return !PyUnicode_CheckExact(name) || PySet_Contains(names, name) > 0;
}

static bool is_wanted(const nbp_entries *listener, PyObject *code) {
    const PyCodeObject *raw = (PyCodeObject *)code;
    return listener && !is_silenced &&
           (!listener->names || may_hold(listener->names, raw->co_name) ||
            may_hold(listener->names, raw->co_filename));
}

/* Reading a source can take long, and counts as the probes' cost. A thread that is on no traced
 * line may spend that time waiting for another one's turn, so only its processor time counts. */
static PyObject *call_as_probe(nbp_thread *thread, PyObject *callback, PyObject *code) {
    bool is_on_line = nbp_stretch_stratum(&thread->line_stretch);
    int64_t before_ticks = thread->probe_ticks,
            start = is_on_line ? nbp_ticks() : nbp_thread_cpu_ns();
    thread->is_finding_code = true;
    PyObject *result = PyObject_CallFunctionObjArgs(callback, code, PyEval_GetGlobals(), NULL);
    thread->probe_ticks =
        before_ticks + (is_on_line
                            ? nbp_ticks() - start
                            : (int64_t)((double)(nbp_thread_cpu_ns() - start) / nbp_ns_per_tick()));
    thread->is_finding_code = false;
    return result;
}

/* Other threads run during the callback, and may close the listener. */
bool nbp_entries_notice(nbp_entry_channel which, PyObject *code) {
    NBP_EXCLUSIVE_SCOPE();
    channel_state *channel = &channels[which];
    if (!is_wanted(channel->listener, code) || is_noticed(channel, code)) {
        return true;
    }
    nbp_thread *thread = which == NBP_ENTRIES_PROBED ? nbp_thread_under_gil() : nbp_thread_get();
    PyObject *callback = Py_NewRef(channel->listener->callback);
    PyObject *goes_on =
        thread ? call_as_probe(thread, callback, code)
               : PyObject_CallFunctionObjArgs(callback, code, PyEval_GetGlobals(), NULL);
    bool ok = goes_on || PyErr_ExceptionMatches(PyExc_RecursionError) ||
              PyErr_ExceptionMatches(PyExc_MemoryError);
    if (ok && channel->listener && channel->listener->callback == callback) {
        if (!goes_on || !remember(channel, code, NOTICED)) {
            miss(channel);
        } else if (goes_on == Py_False) {
            nbp_entries_close(channel->listener);
        }
    } else if (ok) {
        PyErr_Clear();
    }
    Py_XDECREF(goes_on);
    Py_DECREF(callback);
    return ok;
}

#if NBP_HAS_MONITORING
static int on_code_event(PyCodeEvent event, PyCodeObject *code) {
    for (nbp_entry_channel which = 0; which < NBP_ENTRY_CHANNELS; which++) {
        channel_state *channel = &channels[which];
        if (event == PY_CODE_EVENT_CREATE && channel->watcher >= 0 &&
            is_wanted(channel->listener, (PyObject *)code) &&
            !(remember(channel, (PyObject *)code, 0) &&
              nbp_probes_report_entry(which, (PyObject *)code))) {
            miss(channel);
        }
    }
    return 0;
}
#endif

void nbp_entries_open(nbp_entries *entries, nbp_entry_channel which) {
    channel_state *channel = &channels[which];
    if (channel->listener) {
        entries->has_missed = true;
        return;
    }
    *channel = (channel_state){.listener = entries, .watcher = -1};
    entries->is_open = true;
    is_silenced = false;
#if NBP_HAS_MONITORING
    if (entries->names && (channel->watcher = PyCode_AddWatcher(on_code_event)) < 0) {
        PyErr_Clear();
    }
#endif
    if (!nbp_probes_open_entries(which, channel->watcher < 0)) {
        miss(channel);
        nbp_entries_close(entries);
    }
}

void nbp_entries_close(nbp_entries *entries) {
    if (!entries->is_open) {
        return;
    }
    nbp_entry_channel which =
        channels[NBP_ENTRIES_PROBED].listener == entries ? NBP_ENTRIES_PROBED : NBP_ENTRIES_SAMPLED;
    channel_state closed = channels[which];
    channels[which] = (channel_state){.watcher = -1};
    entries->is_open = false;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
#if NBP_HAS_MONITORING
    if (closed.watcher >= 0) {
        PyCode_ClearWatcher(closed.watcher);
    }
#endif
    nbp_probes_mute_entries(which);
    for (size_t slot = 0; slot < closed.touched.capacity; slot++) {
        PyObject *reference = reference_in(closed.touched.slots[slot].value), *code = NULL;
        if (reference && PyWeakref_GetRef(reference, &code) > 0) {
            nbp_probes_reset_entry(which, code);
        }
        Py_XDECREF(code);
        Py_XDECREF(reference);
    }
    nbp_map_free(&closed.touched);
    nbp_probes_close_entries(which);
    PyErr_Restore(type, value, traceback);
}

void nbp_entries_after_fork(void) {
    is_silenced = true;
}
