/* The probes for Python 3.11, on each thread's trace and profile hooks.
 *
 * A thread has one hook of each kind, and a debugger, coverage or cProfile may want it too. Ours
 * passes every event on to the hook that it displaced, and leaves that hook's object in place, so
 * sys.gettrace() shows no change. When the program sets a hook, an audit event tells us, and we
 * step in again right afterwards. A new thread gets its hooks at the next event of any other. */
#include "tracer/cpython/probes.h"

#if !NBP_HAS_MONITORING

#include "tracer/recording/clock.h"

#include <opcode.h>

#define Py_BUILD_CORE /* for a frame object's f_trace_opcodes */
#include <internal/pycore_frame.h>

typedef enum {
    TRACE,
    PROFILE,
    HOOK_KINDS
} hook_kind;

typedef enum {
    FOR_LINES = 1,
    FOR_CALLS = 2,
    FOR_LAYERS = 4,
    FOR_ENTRIES = 8,
} hook_user;

enum {
    NO_HOOK = 1,        /* in `displaced`, which cannot hold 0 */
    OPCODES_FOR_US = 2, /* in f_trace_opcodes, where another tool writes 1 */
};

static int on_trace(PyObject *object, PyFrameObject *frame, int what, PyObject *argument);
static int on_profile(PyObject *object, PyFrameObject *frame, int what, PyObject *argument);

static const Py_tracefunc ours[HOOK_KINDS] = {on_trace, on_profile};
static unsigned users[HOOK_KINDS]; /* the bits of those who have opened it */
static bool needs_repair;
static PyInterpreterState *interpreter;
static uint64_t newest_state_id; /* as of the last repair */
static PyObject *start_name;
static nbp_map displaced[HOOK_KINDS];

/* The frame whose event is with a displaced hook, which may hand it back to us. */
static _Thread_local const PyFrameObject *passed_on[HOOK_KINDS];

static PyObject *object_on(const PyThreadState *state, hook_kind kind) {
    return kind == TRACE ? state->c_traceobj : state->c_profileobj;
}

/* A hook is kept by its object, and only for lack of one by its thread. A tool may save our hook
 * with the object of the time, and later call that pair or put it back. */
static uint64_t key_of(const PyThreadState *state, const PyObject *object) {
    return object ? (uintptr_t)object : state->id * 2 + 1;
}

static Py_tracefunc displaced_by(hook_kind kind, uint64_t key) {
    uintptr_t hook = (uintptr_t)nbp_map_get(&displaced[kind], key);
    return hook > NO_HOOK ? (Py_tracefunc)hook : NULL;
}

static void set_hook(PyThreadState *state, hook_kind kind, bool is_wanted) {
    Py_tracefunc *slot = kind == TRACE ? &state->c_tracefunc : &state->c_profilefunc;
    uint64_t key = key_of(state, object_on(state, kind));
    if (is_wanted && *slot != ours[kind]) {
        bool is_kept = (!*slot && !displaced_by(kind, key)) ||
                       nbp_map_put(&displaced[kind], key, *slot ? (uintptr_t)*slot : NO_HOOK);
        *slot = is_kept ? ours[kind] : *slot;
    } else if (!is_wanted && *slot == ours[kind]) {
        *slot = displaced_by(kind, key);
    }
    bool is_traced = !state->tracing && (state->c_tracefunc || state->c_profilefunc);
    state->cframe->use_tracing = is_traced ? UINT8_MAX : 0;
}

static void set_hooks(PyThreadState *state) {
    set_hook(state, TRACE, users[TRACE]);
    set_hook(state, PROFILE, users[PROFILE]);
}

/* The list of threads has the newest first. */
static void set_hooks_after(uint64_t state_id) {
    PyThreadState *state = nbp_newest_thread_state(interpreter);
    newest_state_id = state->id;
    for (; state && state->id > state_id; state = PyThreadState_Next(state)) {
        set_hooks(state);
    }
}

static int repair(void *Py_UNUSED(unused)) {
    needs_repair = false;
    PyThreadState *own = PyThreadState_Get();
    nbp_call *top = nbp_this_thread ? nbp_thread_top_call(nbp_this_thread) : NULL;
    if (nbp_probed_calls && own->c_profilefunc != on_profile && top && top->is_native) {
        /* The call that took the hook: its return went to the new one. */
        nbp_call_tracer_pop(&nbp_probed_calls->tracer, nbp_this_thread);
    }
    interpreter = own->interp;
    set_hooks_after(0);
    return 0;
}

/* It comes before the change. Pending calls run on the main thread only, so any other thread gets
 * both hooks for now, and the one that survives does the repair at its next event. */
static int on_audit(const char *name, PyObject *Py_UNUSED(arguments), void *Py_UNUSED(unused)) {
    if ((users[TRACE] || users[PROFILE]) &&
        (strcmp(name, "sys.settrace") == 0 || strcmp(name, "sys.setprofile") == 0)) {
        set_hook(PyThreadState_Get(), TRACE, true);
        set_hook(PyThreadState_Get(), PROFILE, true);
        needs_repair = true;
        Py_AddPendingCall(repair, NULL);
    }
    return 0;
}

static int pass_on(hook_kind kind, PyObject *object, PyFrameObject *frame, int what,
                   PyObject *argument) {
    int status = 0;
    if (displaced[kind].count) {
        const PyThreadState *state = PyThreadState_Get();
        const PyFrameObject *before = passed_on[kind];
        Py_tracefunc hook = displaced_by(kind, key_of(state, object));
        if (hook && (frame != before || object != object_on(state, kind))) {
            passed_on[kind] = frame;
            status = hook(object, frame, what, argument);
            passed_on[kind] = before;
        }
    }
    if (needs_repair) {
        repair(NULL);
    } else if (PyInterpreterState_ThreadHead(interpreter)->id > newest_state_id) {
        set_hooks_after(newest_state_id);
        set_hooks(PyThreadState_Get()); /* which may have had one only to hear of this thread */
    }
    return status;
}

static size_t unit_of(const _PyInterpreterFrame *raw) {
    return (size_t)_PyInterpreterFrame_LASTI(raw);
}

static void ask_for_opcodes(PyFrameObject *frame, bool is_wanted) {
    if (frame->f_trace_opcodes != 1) {
        frame->f_trace_opcodes = is_wanted ? OPCODES_FOR_US : 0;
    }
}

static void on_frame_entered(nbp_line_tracer *tracer, nbp_thread *thread, const nbp_plan *plan,
                             size_t at) {
    if (plan->units[at].traits & NBP_AWAITS) {
        nbp_line_tracer_await(tracer, &plan->units[at], -1, nbp_ticks());
    }
    /* A frame that resumes within a line gets no line event. */
    nbp_unit *next = nbp_plan_unit(plan, at + 1);
    if (plan->units[at].row != NBP_NOWHERE && next && (next->probe & NBP_PROBE_TIMES) &&
        !(next->traits & NBP_LEAVES_FRAME)) {
        nbp_line_tracer_time(tracer, thread, next);
    }
}

static void on_frame_left(nbp_line_tracer *tracer, nbp_thread *thread, nbp_unit *unit,
                          bool by_exception) {
    if (by_exception) {
        nbp_line_tracer_unwind(tracer, thread, unit);
        return;
    }
    if (unit->probe & NBP_PROBE_SUSPENDS) {
        nbp_line_tracer_await(tracer, unit, 1, nbp_ticks());
    }
    if (unit->probe & NBP_PROBE_TIMES) {
        nbp_line_tracer_time(tracer, thread, unit);
    }
}

/* When what a frame awaits answers a throw() by returning, that frame goes on with no call event.
 */
static void resume_awaiter(nbp_line_tracer *tracer, const _PyInterpreterFrame *ending) {
    const _PyInterpreterFrame *awaiter = ending->previous;
    if (ending->owner != FRAME_OWNED_BY_GENERATOR || !awaiter ||
        _Py_OPCODE(*ending->prev_instr) != RETURN_VALUE) {
        return;
    }
    const nbp_unit *unit =
        nbp_plan_unit(nbp_sources_plan(tracer->chains->sources, awaiter->f_code), unit_of(awaiter));
    if (unit && (unit->probe & NBP_PROBE_SUSPENDS)) {
        nbp_line_tracer_await(tracer, unit, -1, nbp_ticks());
    }
}

static void trace_lines(nbp_line_tracer *tracer, nbp_thread *thread, PyFrameObject *frame, int what,
                        PyObject *argument) {
    thread->probe_ticks += tracer->costs.probe_ticks;
    if (what == PyTrace_RETURN) {
        resume_awaiter(tracer, frame->f_frame);
    }
    const nbp_plan *plan = nbp_sources_plan(tracer->chains->sources, frame->f_frame->f_code);
    nbp_unit *unit = nbp_plan_unit(plan, unit_of(frame->f_frame));
    if (!unit) {
        return;
    }
    bool by_opcode = plan->kind == NBP_PLAN_INSTRUCTIONS;
    if (what == (by_opcode ? PyTrace_OPCODE : PyTrace_LINE)) {
        if (unit->probe & NBP_PROBE_COUNTS) {
            nbp_line_tracer_count(tracer, thread, unit);
        }
        if ((unit->probe & NBP_PROBE_TIMES) && !(unit->traits & NBP_LEAVES_FRAME)) {
            nbp_line_tracer_time(tracer, thread, unit);
        }
    } else if (what == PyTrace_CALL) {
        ask_for_opcodes(frame, by_opcode);
        on_frame_entered(tracer, thread, plan, unit_of(frame->f_frame));
    } else if (what == PyTrace_RETURN) {
        bool may_resume_unseen = unit > plan->units && (unit[-1].traits & NBP_LEAVES_UNSEEN);
        ask_for_opcodes(frame, by_opcode && may_resume_unseen);
        on_frame_left(tracer, thread, unit, !argument);
    } else if (what == PyTrace_EXCEPTION) {
        nbp_probes_raised(tracer, PyTuple_GET_ITEM(argument, 0));
    }
}

static int on_trace(PyObject *object, PyFrameObject *frame, int what, PyObject *argument) {
    bool is_news = !displaced[TRACE].count || frame != passed_on[TRACE];
    if (what == PyTrace_CALL &&
        !nbp_entries_notice(NBP_ENTRIES_PROBED, (PyObject *)frame->f_frame->f_code)) {
        return -1;
    }
    nbp_thread *thread = nbp_probed_lines && is_news ? nbp_thread_under_gil() : NULL;
    if (thread) {
        trace_lines(nbp_probed_lines, thread, frame, what, argument);
    }
    if (what == PyTrace_CALL && frame->f_frame->f_code->co_name == start_name) {
        /* In case it is Thread.start: the next line event could come after the new thread has
         * begun, but the profile hook hears at once that the native call has returned. */
        set_hook(PyThreadState_Get(), PROFILE, true);
    }
    if (what == PyTrace_OPCODE && frame->f_trace_opcodes == OPCODES_FOR_US) {
        return 0;
    }
    return pass_on(TRACE, object, frame, what, argument);
}

static void trace_calls(nbp_callees *callees, const _PyInterpreterFrame *raw, int what,
                        PyObject *argument) {
    if (what == PyTrace_CALL) {
        bool is_first = unit_of(raw) == (size_t)raw->f_code->_co_firsttraceable;
        nbp_callees_enter_python(callees, (PyObject *)raw->f_code,
                                 is_first ? NBP_ENTRY_CALL : NBP_ENTRY_RESUMPTION);
    } else if (what == PyTrace_RETURN) {
        nbp_callees_leave_python(callees, (PyObject *)raw->f_code);
    } else if (what == PyTrace_C_CALL) {
        nbp_callees_enter_native(callees, argument);
    } else {
        nbp_callees_leave_native(callees, argument);
    }
}

static int on_profile(PyObject *object, PyFrameObject *frame, int what, PyObject *argument) {
    bool is_news = !displaced[PROFILE].count || frame != passed_on[PROFILE];
    if (what == PyTrace_CALL && (users[PROFILE] & FOR_ENTRIES) &&
        !nbp_entries_notice(NBP_ENTRIES_SAMPLED, (PyObject *)frame->f_frame->f_code)) {
        return -1;
    }
    if (nbp_probed_calls && is_news) {
        trace_calls(nbp_probed_calls, frame->f_frame, what, argument);
    }
    if (nbp_probed_layers && is_news && (what == PyTrace_CALL || what == PyTrace_RETURN)) {
        PyObject *code = (PyObject *)frame->f_frame->f_code;
        (what == PyTrace_CALL ? nbp_probed_layers->enter : nbp_probed_layers->leave)(code);
    }
    return pass_on(PROFILE, object, frame, what, argument);
}

static bool open_hook(hook_kind kind, hook_user user) {
    static bool is_auditing; /* an audit hook cannot be removed */
    if (!is_auditing && (!(start_name = PyUnicode_InternFromString("start")) ||
                         PySys_AddAuditHook(on_audit, NULL) < 0)) {
        return false;
    }
    is_auditing = true;
    users[kind] |= user;
    repair(NULL);
    return true;
}

static void close_hook(hook_kind kind, hook_user user) {
    users[kind] &= ~(unsigned)user;
    repair(NULL);
    if (!users[kind]) {
        nbp_map_free(&displaced[kind]);
    }
}

static bool is_running(PyThreadState *state, const PyObject *code) {
    nbp_stack stack = nbp_frames_of(state);
    for (nbp_frame frame; stack.next(&stack, &frame);) {
        if (frame.code == code) {
            return true;
        }
    }
    return false;
}

/* For frames that are running already, and so get no call event. */
static void set_running_opcodes(PyObject *code, bool is_wanted) {
    for (PyThreadState *state = nbp_newest_thread_state(PyInterpreterState_Get()); state;
         state = PyThreadState_Next(state)) {
        PyFrameObject *frame = is_running(state, code) ? PyThreadState_GetFrame(state) : NULL;
        while (frame) {
            if ((PyObject *)frame->f_frame->f_code == code) {
                ask_for_opcodes(frame, is_wanted);
            }
            Py_SETREF(frame, PyFrame_GetBack(frame));
        }
    }
}

bool nbp_probes_open_lines(void) {
    return open_hook(TRACE, FOR_LINES);
}

bool nbp_probes_watch(PyObject *code, const nbp_plan *plan) {
    if (plan->kind == NBP_PLAN_INSTRUCTIONS) {
        set_running_opcodes(code, true);
    }
    return true;
}

void nbp_probes_unwatch(PyObject *code, const nbp_plan *plan) {
    if (plan->kind == NBP_PLAN_INSTRUCTIONS) {
        set_running_opcodes(code, false);
    }
}

bool nbp_probes_may_have_missed(PyObject *const *Py_UNUSED(codes), size_t Py_UNUSED(count)) {
    return false;
}

void nbp_probes_close_lines(void) {
    close_hook(TRACE, FOR_LINES);
}

/* The hooks hear of all code anyway, and leave no mark on it. */
bool nbp_probes_open_entries(nbp_entry_channel channel, bool Py_UNUSED(of_all_code)) {
    return channel == NBP_ENTRIES_PROBED || open_hook(PROFILE, FOR_ENTRIES);
}

bool nbp_probes_report_entry(nbp_entry_channel Py_UNUSED(channel), PyObject *Py_UNUSED(code)) {
    return true;
}

void nbp_probes_mute_entries(nbp_entry_channel Py_UNUSED(channel)) {
}

void nbp_probes_reset_entry(nbp_entry_channel Py_UNUSED(channel), PyObject *Py_UNUSED(code)) {
}

void nbp_probes_close_entries(nbp_entry_channel channel) {
    if (channel == NBP_ENTRIES_SAMPLED) {
        close_hook(PROFILE, FOR_ENTRIES);
    }
}

bool nbp_probes_open_calls(void) {
    return open_hook(PROFILE, FOR_CALLS);
}

/* The hooks are the thread's, whichever greenlet it runs. */
void nbp_probes_reach_greenlets(void) {
}

void nbp_probes_close_calls(void) {
    close_hook(PROFILE, FOR_CALLS);
}

bool nbp_probes_open_layers(void) {
    return open_hook(PROFILE, FOR_LAYERS);
}

/* The profile hook hears of all code anyway. */
bool nbp_probes_watch_entries(PyObject *Py_UNUSED(code)) {
    return true;
}

void nbp_probes_unwatch_entries(PyObject *Py_UNUSED(code)) {
}

void nbp_probes_close_layers(void) {
    close_hook(PROFILE, FOR_LAYERS);
}

#endif
