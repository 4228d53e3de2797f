/* The probes on sys.monitoring (PEP 669), for Python 3.12 and later.
 *
 * The line view takes INSTRUCTION events on the traced code alone, and disables each at its first
 * run unless the plan wants it. Unlike LINE events they can stand anywhere, and they fire the same
 * way in every version. */
#include "tracer/cpython/probes.h"

#if NBP_HAS_MONITORING

#include "tracer/cpython/quiet_sites.h"
#include "tracer/recording/clock.h"

typedef PyObject *const *arguments;

typedef struct {
    const char *name; /* in sys.monitoring.events; NULL ends a list */
    vectorcallfunc callback;
    bool is_local;
} event;

typedef struct {
    const event *events;
    int id; /* -1 while closed */
    long local_events, global_events;
} tool;

static PyObject *monitoring, *disable;

#define CALLBACK(name)                                                                             \
    static PyObject *name(PyObject *Py_UNUSED(self), arguments given, size_t Py_UNUSED(count),     \
                          PyObject *Py_UNUSED(keywords))

/* None is immortal, so the callbacks return it without a new reference. */

static PyObject *beyond_counting(nbp_line_tracer *tracer, nbp_thread *thread, nbp_unit *unit) {
    if (unit->probe & (NBP_PROBE_SUSPENDS | NBP_PROBE_RESUMES)) {
        nbp_line_tracer_await(tracer, unit, unit->probe & NBP_PROBE_SUSPENDS ? 1 : -1, nbp_ticks());
    }
    if (unit->probe & NBP_PROBE_TIMES) {
        nbp_line_tracer_time(tracer, thread, unit);
    }
    return unit->probe ? Py_None : Py_NewRef(disable);
}

CALLBACK(on_instruction) {
    nbp_line_tracer *tracer = nbp_probed_lines;
    nbp_thread *thread = nbp_thread_under_gil();
    if (!tracer || !thread) {
        return Py_None;
    }
    size_t offset = (size_t)PyUnstable_Long_CompactValue((PyLongObject *)given[1]);
    nbp_unit *unit = nbp_plan_unit(nbp_sources_plan(tracer->chains->sources, given[0]), offset / 2);
    if (!unit) {
        return Py_NewRef(disable);
    }
    thread->probe_ticks += tracer->costs.probe_ticks;
    if (unit->probe & NBP_PROBE_COUNTS) {
        thread->idle_probe_ticks += unit->is_idle ? tracer->costs.probe_ticks : 0;
        nbp_line_tracer_count(tracer, thread, unit);
    }
    return unit->probe == NBP_PROBE_COUNTS ? Py_None : beyond_counting(tracer, thread, unit);
}

/* Python reports exceptions in all code or in none. Returns the plan, if `code` is traced. */
static const nbp_plan *charge_exception(nbp_line_tracer *tracer, PyObject *code) {
    const nbp_plan *plan = nbp_sources_plan(tracer->chains->sources, code);
    nbp_thread *thread = nbp_thread_under_gil();
    if (thread) {
        thread->probe_ticks += plan ? tracer->costs.traced_raise_ticks : tracer->costs.raise_ticks;
    }
    return plan;
}

CALLBACK(on_raise) {
    nbp_line_tracer *tracer = nbp_probed_lines;
    if (tracer && charge_exception(tracer, given[0])) {
        const nbp_unit *unit = nbp_probes_raised(tracer, (PyObject *)Py_TYPE(given[2]));
        if (unit && (unit->traits & NBP_AWAITS)) {
            nbp_line_tracer_await(tracer, unit, -1, nbp_ticks()); /* thrown in, as by a cancel */
        }
    }
    return Py_None;
}

CALLBACK(on_traced_unwind) {
    nbp_line_tracer *tracer = nbp_probed_lines;
    const nbp_plan *plan = tracer ? charge_exception(tracer, given[0]) : NULL;
    const nbp_unit *unit = plan ? nbp_plan_unit(plan, nbp_frames_top().unit) : NULL;
    nbp_thread *thread = unit ? nbp_thread_under_gil() : NULL;
    if (thread) {
        nbp_line_tracer_unwind(tracer, thread, unit);
    }
    return Py_None;
}

/* Apart, so that the usual entry makes no call and needs no stack frame. */
__attribute__((noinline)) static PyObject *enter_quiet_code(PyObject *code, nbp_entry_kind kind) {
    nbp_callees_enter_python(nbp_probed_calls, code, kind);
    nbp_quiet_sites_check_globals(code);
    return Py_None;
}

static inline PyObject *enter(PyObject *code, nbp_entry_kind kind) {
    if (!nbp_probed_calls) {
        return Py_None;
    }
    if (nbp_has_quiet_sites(code)) {
        return enter_quiet_code(code, kind);
    }
    nbp_callees_enter_python(nbp_probed_calls, code, kind);
    return Py_None;
}

CALLBACK(on_start) {
    return enter(given[0], NBP_ENTRY_CALL);
}

CALLBACK(on_resume) {
    return enter(given[0], NBP_ENTRY_RESUMPTION);
}

CALLBACK(on_leave) {
    if (nbp_probed_calls) {
        nbp_callees_leave_python(nbp_probed_calls, given[0]);
    }
    return Py_None;
}

/* Of the reports whose callee has no native row, hot code looks at one in a batch. */
static struct { int size, left; } batch = {1, 1};

__attribute__((noinline)) static PyObject *end_batch(arguments given) {
    enum {
        HOT_BATCH = 61 /* a prime, so that a loop's sites take turns */
    };
    nbp_callees_charge_sites(nbp_probed_calls, given[2], batch.size);
    batch.left = batch.size = nbp_hot_thread() ? HOT_BATCH : 1;
    size_t offset = (size_t)PyUnstable_Long_CompactValue((PyLongObject *)given[1]);
    return batch.size > 1 && nbp_quiet_sites_admit(given[0], offset / 2, given[2])
               ? Py_NewRef(disable)
               : Py_None;
}

CALLBACK(on_call) {
    if (!nbp_probed_calls ||
        (!PyFunction_Check(given[2]) && nbp_callees_enter_native(nbp_probed_calls, given[2]))) {
        return Py_None;
    }
    return --batch.left ? Py_None : end_batch(given);
}

CALLBACK(on_native_return) {
    if (nbp_probed_calls) {
        nbp_callees_leave_native(nbp_probed_calls, given[2]);
    }
    return Py_None;
}

static const event line_events[] = {
    {"INSTRUCTION", on_instruction, true},
    {"RAISE", on_raise, false},
    {"PY_UNWIND", on_traced_unwind, false},
    {0},
};

static const event call_events[] = {
    {"PY_START", on_start, false},
    {"PY_RESUME", on_resume, false},
    {"PY_THROW", on_resume, false},
    {"PY_RETURN", on_leave, false},
    {"PY_YIELD", on_leave, false},
    {"PY_UNWIND", on_leave, false},
    {"CALL", on_call, false},
    {"C_RETURN", on_native_return, false},
    {"C_RAISE", on_native_return, false},
    {0},
};

static tool line_tool = {.events = line_events, .id = -1},
            call_tool = {.events = call_events, .id = -1};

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
    if (!disable && PyType_Ready(&probe_type) == 0) {
        monitoring = Py_XNewRef(PySys_GetObject("monitoring"));
        disable = PyObject_GetAttrString(monitoring ? monitoring : Py_None, "DISABLE");
    }
    return disable;
}

/* Returns -1 with an exception set. */
static long event_bit(const char *name) {
    PyObject *events = PyObject_GetAttrString(monitoring, "events");
    PyObject *bit = events ? PyObject_GetAttrString(events, name) : NULL;
    long value = bit ? PyLong_AsLong(bit) : -1;
    Py_XDECREF(events);
    Py_XDECREF(bit);
    return value;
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

static bool set_events(int id, long events) {
    return succeeded(PyObject_CallMethod(monitoring, "set_events", "il", id, events));
}

static bool set_local_events(int id, PyObject *code, long events) {
    return succeeded(PyObject_CallMethod(monitoring, "set_local_events", "iOl", id, code, events));
}

static void close_tool(tool *open) {
    if (open->id < 0) {
        return;
    }
    PyObject *raised = PyErr_GetRaisedException();
    set_events(open->id, 0);
    for (const event *each = open->events; each->name; each++) {
        PyErr_Clear();
        set_callback(open->id, event_bit(each->name), NULL);
    }
    PyErr_Clear();
    succeeded(PyObject_CallMethod(monitoring, "free_tool_id", "i", open->id));
    PyErr_SetRaisedException(raised);
    open->id = -1;
}

static bool open_tool(tool *closed) {
    if (!find_monitoring()) {
        return false;
    }
    if ((closed->id = claim_id()) < 0) {
        PyErr_SetString(PyExc_RuntimeError, "other tools have taken all the ids of sys.monitoring");
        return false;
    }
    bool ok = true;
    for (const event *each = closed->events; ok && each->name; each++) {
        long bit = event_bit(each->name);
        *(each->is_local ? &closed->local_events : &closed->global_events) |= bit;
        ok = set_callback(closed->id, bit, each->callback);
    }
    ok = ok && set_events(closed->id, closed->global_events);
    if (!ok) {
        close_tool(closed);
    }
    return ok;
}

bool nbp_probes_open_lines(void) {
    return open_tool(&line_tool);
}

/* When two tools first share any event on a code object, CPython makes a table of the tools for
 * each instruction, and leaves out those that were there before. A cProfile inside the cell would
 * end our events. So a second id shares INSTRUCTION with us for a moment, and the table is made
 * now. */
bool nbp_probes_watch(PyObject *code, const nbp_plan *Py_UNUSED(plan)) {
    int helper = claim_id();
    bool ok = (helper < 0 || set_local_events(helper, code, line_tool.local_events)) &&
              set_local_events(line_tool.id, code, line_tool.local_events);
    if (helper >= 0) {
        PyObject *raised = PyErr_GetRaisedException();
        set_local_events(helper, code, 0);
        PyErr_Clear();
        succeeded(PyObject_CallMethod(monitoring, "free_tool_id", "i", helper));
        PyErr_SetRaisedException(raised);
    }
    return ok;
}

void nbp_probes_unwatch(PyObject *code, const nbp_plan *Py_UNUSED(plan)) {
    PyObject *raised = PyErr_GetRaisedException();
    set_local_events(line_tool.id, code, 0);
    PyErr_SetRaisedException(raised);
}

void nbp_probes_close_lines(void) {
    close_tool(&line_tool);
}

/* Python only looks at running code, which leaves out that of a suspended greenlet. A change of
 * local events makes any code object take notice. */
static void set_call_events_now(long events) {
    long any_event = event_bit("PY_START");
    set_events(call_tool.id, events);
    for (size_t at = 0; at < NBP_QUIET_CODES; at++) {
        if (nbp_quiet_codes[at].code) {
            PyErr_Clear();
            set_local_events(call_tool.id, nbp_quiet_codes[at].code, any_event);
            set_local_events(call_tool.id, nbp_quiet_codes[at].code, 0);
        }
    }
    PyErr_Clear();
}

/* restart_events would also wake the sites of other tools. */
static void wake_quiet_sites(void) {
    set_call_events_now(0);
    set_call_events_now(call_tool.global_events);
}

bool nbp_probes_open_calls(void) {
    batch.left = batch.size = 1;
    nbp_quiet_sites_open(wake_quiet_sites);
    return open_tool(&call_tool);
}

void nbp_probes_close_calls(void) {
    nbp_quiet_sites_close();
    close_tool(&call_tool);
}

#endif
