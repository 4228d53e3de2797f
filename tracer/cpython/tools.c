#include "tracer/cpython/tools.h"

#if NBP_HAS_MONITORING

#include "base/array.h"
#include "tracer/recording/debug_log.h"

static PyObject *monitoring;
PyObject *nbp_monitoring_disable;

/* The shortest way from the interpreter to a C function: no argument parsing, no recursion check.
 */
typedef struct {
    PyObject_HEAD
    vectorcallfunc callback;
} probe_object;

static PyTypeObject probe_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "nbprof._core.tracer.Probe",
    .tp_basicsize = sizeof(probe_object),
    .tp_vectorcall_offset = offsetof(probe_object, callback),
    .tp_call = PyVectorcall_Call,
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL,
};

/* Steals the result of a call, and says whether there was one. */
static bool succeeded(PyObject *result) {
    Py_XDECREF(result);
    return result;
}

static bool find_monitoring(void) {
    if (!nbp_monitoring_disable && PyType_Ready(&probe_type) == 0) {
        monitoring = Py_XNewRef(PySys_GetObject("monitoring"));
        nbp_monitoring_disable =
            PyObject_GetAttrString(monitoring ? monitoring : Py_None, "DISABLE");
    }
    return nbp_monitoring_disable;
}

long nbp_tool_event_bit(const char *name) {
    PyObject *events = PyObject_GetAttrString(monitoring, "events");
    PyObject *bit = events ? PyObject_GetAttrString(events, name) : NULL;
    long value = bit ? PyLong_AsLong(bit) : -1;
    Py_XDECREF(events);
    Py_XDECREF(bit);
    return value;
}

/* Steals the result of a call that gives a set of events. */
static bool includes(PyObject *events, long bit) {
    bool is_included = events && (PyLong_AsLong(events) & bit);
    Py_XDECREF(events);
    PyErr_Clear();
    return is_included;
}

bool nbp_any_tool_takes(const char *event, PyObject *const *codes, size_t count) {
    enum {
        TOOL_IDS = 6
    };
    PyObject *raised = PyErr_GetRaisedException();
    long bit = nbp_tool_event_bit(event);
    bool is_taken = false;
    for (int id = 0; bit > 0 && !is_taken && id < TOOL_IDS; id++) {
        PyObject *name = PyObject_CallMethod(monitoring, "get_tool", "i", id);
        if (name && name != Py_None && PyUnicode_CompareWithASCIIString(name, "nbprof") != 0) {
            is_taken = includes(PyObject_CallMethod(monitoring, "get_events", "i", id), bit);
            for (size_t at = 0; !is_taken && at < count; at++) {
                is_taken = includes(
                    PyObject_CallMethod(monitoring, "get_local_events", "iO", id, codes[at]), bit);
            }
        }
        Py_XDECREF(name);
        PyErr_Clear();
    }
    PyErr_SetRaisedException(raised);
    return is_taken;
}

/* Returns -1 when none is free. 2 is cProfile's, and 0 and 1 are for debuggers and coverage. */
static int claim_id(void) {
    static const int ids[] = {4, 3, 5, 1, 0};
    for (size_t at = 0; at < NBP_COUNT(ids); at++) {
        if (succeeded(PyObject_CallMethod(monitoring, "use_tool_id", "is", ids[at], "nbprof"))) {
            return ids[at];
        }
        PyErr_Clear();
    }
    return -1;
}

static bool set_callback(int id, long bit, vectorcallfunc callback) {
    PyObject *probe = callback ? PyType_GenericAlloc(&probe_type, 0) : Py_None;
    if (callback && probe) {
        ((probe_object *)probe)->callback = callback;
    }
    return bit >= 0 && probe &&
           succeeded(PyObject_CallMethod(monitoring, "register_callback", "ilN", id, bit, probe));
}

bool nbp_tool_set_events(const nbp_tool *tool, long events) {
    return succeeded(PyObject_CallMethod(monitoring, "set_events", "il", tool->id, events));
}

bool nbp_tool_set_local_events(const nbp_tool *tool, PyObject *code, long events) {
    return succeeded(
        PyObject_CallMethod(monitoring, "set_local_events", "iOl", tool->id, code, events));
}

static void free_id(int id) {
    PyErr_Clear();
    succeeded(PyObject_CallMethod(monitoring, "free_tool_id", "i", id));
}

void nbp_tool_close(nbp_tool *tool) {
    if (!tool->is_open) {
        return;
    }
    tool->is_open = false;
    PyObject *raised = PyErr_GetRaisedException();
    nbp_tool_set_events(tool, 0);
    for (const nbp_tool_event *each = tool->events; each->name; each++) {
        PyErr_Clear();
        set_callback(tool->id, nbp_tool_event_bit(each->name), NULL);
    }
    free_id(tool->id);
    PyErr_SetRaisedException(raised);
}

bool nbp_tool_open(nbp_tool *tool) {
    if (!find_monitoring()) {
        return false;
    }
    if ((tool->id = claim_id()) < 0) {
        PyErr_SetString(PyExc_RuntimeError, "other tools have taken all the ids of sys.monitoring");
        return false;
    }
    nbp_debug_log("%s: probes use id %d of sys.monitoring", tool->name, tool->id);
    bool ok = tool->is_open = true;
    for (const nbp_tool_event *each = tool->events; ok && each->name; each++) {
        long bit = nbp_tool_event_bit(each->name);
        tool->bits[each->scope] |= bit;
        ok = set_callback(tool->id, bit, each->callback);
    }
    ok = ok && nbp_tool_set_events(tool, tool->bits[NBP_EVENT_GLOBAL]);
    if (!ok) {
        nbp_tool_close(tool);
    }
    return ok;
}

/* When two tools first share any event on a code object, CPython makes a table of the tools for
 * each instruction, and leaves out those that were there before. A cProfile inside the cell would
 * end our events. So a second id shares them with us for a moment, and the table is made now. */
bool nbp_tool_watch(const nbp_tool *tool, PyObject *code) {
    nbp_tool second = {.id = claim_id()};
    bool ok =
        (second.id < 0 || nbp_tool_set_local_events(&second, code, tool->bits[NBP_EVENT_LOCAL])) &&
        nbp_tool_set_local_events(tool, code, tool->bits[NBP_EVENT_LOCAL]);
    if (second.id >= 0) {
        PyObject *raised = PyErr_GetRaisedException();
        nbp_tool_set_local_events(&second, code, 0);
        free_id(second.id);
        PyErr_SetRaisedException(raised);
    }
    return ok;
}

void nbp_tool_unwatch(const nbp_tool *tool, PyObject *code) {
    if (tool->is_open) {
        PyObject *raised = PyErr_GetRaisedException();
        nbp_tool_set_local_events(tool, code, 0);
        PyErr_SetRaisedException(raised);
    }
}

#endif
