/* The probes on sys.monitoring (PEP 669), for Python 3.12 and later.
 *
 * The line view takes INSTRUCTION events on the traced code alone, and disables each at its first
 * run unless the plan wants it. Unlike LINE events they can stand anywhere, and they fire the same
 * way in every version. */
#include "tracer/cpython/probes.h"

#if NBP_HAS_MONITORING

#include "tracer/cpython/metered_callback.h"
#include "tracer/cpython/quiet_sites.h"
#include "tracer/cpython/tools.h"
#include "tracer/recording/clock.h"

typedef PyObject *const *arguments;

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
    return unit->probe ? Py_None : Py_NewRef(nbp_monitoring_disable);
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
        return Py_NewRef(nbp_monitoring_disable);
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
        nbp_unit *unit = nbp_probes_raised(tracer, (PyObject *)Py_TYPE(given[2]));
        /* An idle instruction can only fail to find a name. Anything else comes from a debugger
         * that quits as the line begins, before the counter has fired. */
        if (unit && unit->is_idle && !PyErr_GivenExceptionMatches(given[2], PyExc_NameError)) {
            unit->count++;
        }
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

static inline PyObject *enter(nbp_callees *callees, PyObject *code, nbp_entry_kind kind) {
    if (nbp_has_quiet_sites(code)) {
        return enter_quiet_code(code, kind);
    }
    nbp_callees_enter_python(callees, code, kind);
    return Py_None;
}

NBP_METERED_CALLBACK(on_start, nbp_metered_start(given[0])) {
    return enter(callees, given[0], NBP_ENTRY_CALL);
}

NBP_METERED_CALLBACK(on_resume, NBP_METERED_OTHER) {
    return enter(callees, given[0], NBP_ENTRY_RESUMPTION);
}

NBP_METERED_CALLBACK(on_leave, NBP_METERED_OTHER) {
    nbp_callees_leave_python(callees, given[0]);
    return Py_None;
}

/* Of the reports whose callee has no native row, hot code looks at one in a batch. */
static struct { int size, left; } batch = {1, 1};

__attribute__((noinline)) static PyObject *end_batch(arguments given) {
    enum {
        HOT_BATCH = 61 /* a prime, so that a loop's sites take turns */
    };
    nbp_callees_charge_sites(nbp_probed_calls, given[2], batch.size);
    batch.left = batch.size =
        nbp_thread_is_latest() && nbp_if_hot(nbp_latest.thread) ? HOT_BATCH : 1;
    size_t offset = (size_t)PyUnstable_Long_CompactValue((PyLongObject *)given[1]);
    return batch.size > 1 && nbp_quiet_sites_admit(given[0], offset / 2, given[2])
               ? Py_NewRef(nbp_monitoring_disable)
               : Py_None;
}

NBP_METERED_CALLBACK(on_call, nbp_metered_call(given[2])) {
    if (!PyFunction_Check(given[2]) && nbp_callees_enter_native(callees, given[2])) {
        return Py_None;
    }
    return --batch.left ? Py_None : end_batch(given);
}

NBP_METERED_CALLBACK(on_native_return, NBP_METERED_NATIVE_RETURN) {
    nbp_callees_leave_native(callees, given[2]);
    return Py_None;
}

CALLBACK(on_watched_start) {
    if (nbp_probed_layers) {
        nbp_probed_layers->enter(given[0]);
    }
    return Py_None;
}

CALLBACK(on_watched_leave) {
    if (nbp_probed_layers) {
        nbp_probed_layers->leave(given[0]);
    }
    return Py_None;
}

/* Python cannot disable the report of a throw(), which alone has a third argument. */
static PyObject *notice(nbp_entry_channel channel, arguments given, size_t count) {
    if (!nbp_entries_notice(channel, given[0])) {
        return NULL;
    }
    return PyVectorcall_NARGS(count) > 2 ? Py_None : Py_NewRef(nbp_monitoring_disable);
}

static PyObject *on_probed_entry(PyObject *Py_UNUSED(self), arguments given, size_t count,
                                 PyObject *Py_UNUSED(keywords)) {
    return notice(NBP_ENTRIES_PROBED, given, count);
}

static PyObject *on_sampled_entry(PyObject *Py_UNUSED(self), arguments given, size_t count,
                                  PyObject *Py_UNUSED(keywords)) {
    return notice(NBP_ENTRIES_SAMPLED, given, count);
}

static const nbp_tool_event sampled_events[] = {
    {"PY_START", on_sampled_entry, NBP_EVENT_OPTIONAL},
    {"PY_RESUME", on_sampled_entry, NBP_EVENT_OPTIONAL},
    {"PY_THROW", on_sampled_entry, NBP_EVENT_OPTIONAL},
    {0},
};

static const nbp_tool_event line_events[] = {
    {"PY_START", on_probed_entry, NBP_EVENT_OPTIONAL},
    {"PY_RESUME", on_probed_entry, NBP_EVENT_OPTIONAL},
    {"PY_THROW", on_probed_entry, NBP_EVENT_OPTIONAL},
    {"INSTRUCTION", on_instruction, NBP_EVENT_LOCAL},
    {"RAISE", on_raise, NBP_EVENT_GLOBAL},
    {"PY_UNWIND", on_traced_unwind, NBP_EVENT_GLOBAL},
    {0},
};

static const nbp_tool_event call_events[] = {
    {"PY_START", on_start, NBP_EVENT_GLOBAL},
    {"PY_RESUME", on_resume, NBP_EVENT_GLOBAL},
    {"PY_THROW", on_resume, NBP_EVENT_GLOBAL},
    {"PY_RETURN", on_leave, NBP_EVENT_GLOBAL},
    {"PY_YIELD", on_leave, NBP_EVENT_GLOBAL},
    {"PY_UNWIND", on_leave, NBP_EVENT_GLOBAL},
    {"CALL", on_call, NBP_EVENT_GLOBAL},
    {"C_RETURN", on_native_return, NBP_EVENT_GLOBAL},
    {"C_RAISE", on_native_return, NBP_EVENT_GLOBAL},
    {0},
};

static const nbp_tool_event layer_events[] = {
    {"PY_START", on_watched_start, NBP_EVENT_LOCAL},
    {"PY_RETURN", on_watched_leave, NBP_EVENT_LOCAL},
    {"PY_UNWIND", on_watched_leave, NBP_EVENT_GLOBAL},
    {0},
};

static nbp_tool line_tool = {.name = "lines", .events = line_events};
static nbp_tool sampled_tool = {.name = "entries", .events = sampled_events};
static nbp_tool call_tool = {.name = "calls", .events = call_events};
static nbp_tool layer_tool = {.name = "layers", .events = layer_events};

bool nbp_probes_open_lines(void) {
    return nbp_tool_open(&line_tool);
}

bool nbp_probes_watch(PyObject *code, const nbp_plan *Py_UNUSED(plan)) {
    return nbp_tool_watch(&line_tool, code);
}

void nbp_probes_unwatch(PyObject *code, const nbp_plan *Py_UNUSED(plan)) {
    nbp_tool_unwatch(&line_tool, code);
}

void nbp_probes_close_lines(void) {
    nbp_tool_close(&line_tool);
}

bool nbp_probes_may_have_missed(PyObject *const *codes, size_t count) {
    return nbp_disabling_a_line_skips_its_instruction() && nbp_any_tool_takes("LINE", codes, count);
}

static nbp_tool *const entry_tools[NBP_ENTRY_CHANNELS] = {&line_tool, &sampled_tool};

bool nbp_probes_open_entries(nbp_entry_channel channel, bool of_all_code) {
    nbp_tool *tool = entry_tools[channel];
    return (tool->is_open || nbp_tool_open(tool)) &&
           (!of_all_code || nbp_tool_set_events(tool, tool->bits[NBP_EVENT_GLOBAL] |
                                                          tool->bits[NBP_EVENT_OPTIONAL]));
}

bool nbp_probes_report_entry(nbp_entry_channel channel, PyObject *code) {
    return nbp_tool_set_local_events(entry_tools[channel], code, nbp_tool_event_bit("PY_START"));
}

void nbp_probes_mute_entries(nbp_entry_channel channel) {
    const nbp_tool *tool = entry_tools[channel];
    if (tool->is_open) {
        nbp_tool_set_events(tool, tool->bits[NBP_EVENT_GLOBAL]);
        PyErr_Clear();
    }
}

/* A disabled event stays so for the id's next user, unless the code takes notice that it was turned
 * off. Code does that when it next runs, or when its local events change. */
void nbp_probes_reset_entry(nbp_entry_channel channel, PyObject *code) {
    nbp_probes_report_entry(channel, code);
    PyErr_Clear();
    nbp_tool_unwatch(entry_tools[channel], code);
}

void nbp_probes_close_entries(nbp_entry_channel channel) {
    if (channel == NBP_ENTRIES_SAMPLED) {
        nbp_tool_close(&sampled_tool);
    }
}

/* Python only looks at running code, which leaves out that of a suspended greenlet. A change of
 * local events makes any code object take notice. */
static void refresh_events(PyObject *code) {
    PyErr_Clear();
    nbp_tool_set_local_events(&call_tool, code, nbp_tool_event_bit("PY_START"));
    PyErr_Clear();
    nbp_tool_set_local_events(&call_tool, code, 0);
    PyErr_Clear();
}

static void refresh_stack(void *Py_UNUSED(context), nbp_stack *stack) {
    for (nbp_frame frame; stack->next(stack, &frame);) {
        refresh_events((PyObject *)frame.code);
    }
}

static void set_call_events_now(long events) {
    nbp_tool_set_events(&call_tool, events);
    for (size_t at = 0; at < NBP_QUIET_CODES; at++) {
        PyObject *code = Py_XNewRef(nbp_quiet_code_in(at));
        if (code) {
            refresh_events(code);
            Py_DECREF(code);
        }
    }
    PyErr_Clear();
}

/* restart_events would also wake the sites of other tools. */
static void wake_quiet_sites(void) {
    set_call_events_now(0);
    set_call_events_now(call_tool.bits[NBP_EVENT_GLOBAL]);
}

bool nbp_probes_open_calls(void) {
    batch.left = batch.size = 1;
    nbp_quiet_sites_open(wake_quiet_sites);
    return nbp_tool_open(&call_tool);
}

void nbp_probes_reach_greenlets(void) {
    nbp_greenlets_visit_suspended(refresh_stack, NULL);
}

void nbp_probes_close_calls(void) {
    nbp_quiet_sites_close();
    nbp_tool_close(&call_tool);
}

bool nbp_probes_open_layers(void) {
    return nbp_tool_open(&layer_tool);
}

bool nbp_probes_watch_entries(PyObject *code) {
    return nbp_tool_watch(&layer_tool, code);
}

void nbp_probes_unwatch_entries(PyObject *code) {
    nbp_tool_unwatch(&layer_tool, code);
}

void nbp_probes_close_layers(void) {
    nbp_tool_close(&layer_tool);
}

#endif
