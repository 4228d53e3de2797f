#define Py_BUILD_CORE_MODULE 1 /* for the layout of a frame, and the place of the GIL */
#include "tracer/cpython/frames.h"

#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#ifdef Py_GIL_DISABLED
#include <internal/pycore_pystate.h>
#endif
#include <opcode.h>

#if PY_VERSION_HEX >= 0x030E0000
#include <internal/pycore_interpframe_structs.h>
#define CODE_OF(frame) ((frame)->f_executable.bits & ~(uintptr_t)3) /* less its tag */
#define IS_SHIM(frame, none) (((frame)->f_funcobj.bits & ~(uintptr_t)3) == (uintptr_t)(none))
#elif PY_VERSION_HEX >= 0x030D0000
#include <internal/pycore_frame.h>
#define CODE_OF(frame) ((uintptr_t)(frame)->f_executable)
#define IS_SHIM(frame, none) ((frame)->f_funcobj == (none))
#else
#include <internal/pycore_frame.h>
#define CODE_OF(frame) ((uintptr_t)(frame)->f_code)
#define IS_SHIM(frame, none) ((void)(none), false)
#define instr_ptr prev_instr
#endif

#if NBP_SINCE(14)
#define LAST_PEEKED_FIELD current_executor
#define IS_IN_JIT(state) ((state)->current_executor != NULL)
#else
#define LAST_PEEKED_FIELD id
#define IS_IN_JIT(state) false
#endif

enum {
    MOST_PEEKED_FRAMES = 1 << 17
};

/* Without the GIL, each thread but the first runs a copy of the bytecode of its own. Another thread
 * may replace the table of those, so what was read counts only if the table is still in place. */
static inline uintptr_t instructions_of(const _PyInterpreterFrame *raw, nbp_peek *peek) {
#ifdef Py_GIL_DISABLED
    const char *field = (const char *)CODE_OF(raw) + offsetof(PyCodeObject, co_tlbc);
    const _PyCodeArray *table = NULL, *latest;
    uintptr_t copy = 0;
    for (int left = 4; raw->tlbc_index > 0 && left &&
                       nbp_peek_read_alone(peek, field, (void *)&latest, sizeof(void *));
         left--) {
        if (latest == table) {
            return copy;
        }
        table = latest;
        if (!nbp_peek_read_alone(peek, &table->entries[raw->tlbc_index], &copy, sizeof copy) ||
            peek) {
            return copy; /* a peek may be out of date anyway */
        }
    }
#endif
    (void)peek;
    return CODE_OF(raw) + offsetof(PyCodeObject, co_code_adaptive);
}

/* Returns false for the frames that the interpreter puts between C and Python, and beneath a
 * class's __init__. */
static inline bool describe(const _PyInterpreterFrame *raw, nbp_peek *peek, nbp_frame *frame) {
    if (raw->owner > FRAME_OWNED_BY_FRAME_OBJECT || IS_SHIM(raw, nbp_peek_static(peek, Py_None))) {
        return false;
    }
    frame->code = (const void *)CODE_OF(raw);
    frame->unit = ((uintptr_t)raw->instr_ptr - instructions_of(raw, peek)) / 2;
    return true;
}

static bool next_direct(nbp_stack *stack, nbp_frame *frame) {
    while (stack->position) {
        const _PyInterpreterFrame *raw = stack->position;
        stack->position = raw->previous;
        if (describe(raw, NULL, frame)) {
            return true;
        }
    }
    return false;
}

nbp_stack nbp_frames_of(PyThreadState *state) {
#if PY_VERSION_HEX >= 0x030D0000
    return (nbp_stack){next_direct, state ? state->current_frame : NULL, false};
#else
    /* A native thread makes its state without the GIL, so one on the list may be half made. */
    const _PyCFrame *run = state ? state->cframe : NULL;
    return (nbp_stack){next_direct, run ? run->current_frame : NULL, false};
#endif
}

nbp_frame nbp_frames_top(void) {
    nbp_stack stack = nbp_frames_of(PyThreadState_GetUnchecked());
    nbp_frame top;
    return next_direct(&stack, &top) ? top : (nbp_frame){0};
}

bool nbp_frames_is_making_traced_object(void) {
#if NBP_HAS_MONITORING
    return false;
#else
    const PyThreadState *state = PyGILState_GetThisThreadState();
    const _PyInterpreterFrame *raw = state ? state->cframe->current_frame : NULL;
    if (!raw || raw->frame_obj || !state->cframe->use_tracing) {
        return false;
    }
    int opcode = _Py_OPCODE(*raw->prev_instr);
    return opcode == RESUME || opcode == RESUME_QUICK;
#endif
}

nbp_frame nbp_frames_at_depth(int depth) {
    nbp_stack stack = nbp_frames_of(PyThreadState_GetUnchecked());
    for (nbp_frame frame; next_direct(&stack, &frame);) {
        if (!depth--) {
            return frame;
        }
    }
    return (nbp_frame){0};
}

bool nbp_frames_any_strays(const PyObject *code, const PyObject *globals, size_t first_unit,
                           size_t end_unit) {
    PyThreadState *state = nbp_newest_thread_state(PyInterpreterState_Get());
    for (; state; state = PyThreadState_Next(state)) {
        for (const _PyInterpreterFrame *raw = nbp_frames_of(state).position; raw;
             raw = raw->previous) {
            nbp_frame frame;
            if (describe(raw, NULL, &frame) && frame.code == code &&
                (raw->f_globals != globals ||
                 (frame.unit >= first_unit && frame.unit < end_unit))) {
                return true;
            }
        }
    }
    return false;
}

static bool next_peeked(nbp_stack *stack, nbp_frame *frame) {
    nbp_peeked_stack *peeked = (nbp_peeked_stack *)stack;
    while (stack->position && !stack->is_torn && peeked->frames_left) {
        peeked->frames_left--;
        _PyInterpreterFrame raw;
        stack->is_torn = !nbp_peek_read(peeked->peek, stack->position, &raw,
                                        offsetof(_PyInterpreterFrame, localsplus));
        if (!stack->is_torn) {
            if (!peeked->c_frame && raw.owner > FRAME_OWNED_BY_FRAME_OBJECT) {
                peeked->c_frame = stack->position;
            }
            stack->position = raw.previous;
            if (describe(&raw, peeked->peek, frame)) {
                return true;
            }
        }
    }
    return false;
}

void nbp_frames_peek(nbp_peeked_stack *peeked, nbp_peek *peek, const void *state) {
    PyThreadState copy;
    *peeked = (nbp_peeked_stack){.stack = {next_peeked, NULL, true}, .peek = peek};
    if (!nbp_peek_read(peek, state, &copy,
                       offsetof(PyThreadState, LAST_PEEKED_FIELD) + sizeof(uint64_t))) {
        return;
    }
    peeked->frames_left = MOST_PEEKED_FRAMES;
    peeked->id = copy.id;
    peeked->native_id = (long)copy.native_thread_id;
    peeked->is_in_probe = copy.tracing;
    peeked->is_in_jit = IS_IN_JIT(&copy);
    peeked->next_state = copy.next;
#ifdef Py_GIL_DISABLED
    peeked->is_attached = copy.state == _Py_THREAD_ATTACHED;
#endif
#if PY_VERSION_HEX >= 0x030D0000
    peeked->stack = (nbp_stack){next_peeked, copy.current_frame, false};
#else
    _PyCFrame c_frame;
    peeked->c_frame = copy.cframe;
    if (nbp_peek_read(peek, copy.cframe, &c_frame, sizeof c_frame)) {
        peeked->stack = (nbp_stack){next_peeked, c_frame.current_frame, false};
    }
#endif
}

const void *nbp_frames_first_state(PyInterpreterState *interpreter) {
    return PyInterpreterState_ThreadHead(interpreter); /* one load, with no lock */
}

bool nbp_frames_peek_first_state(const nbp_peek *peek, const void **state) {
    uintptr_t interpreter;
    return nbp_peek_read_alone(peek,
                               nbp_peek_static(peek, (const void *)&_PyRuntime.interpreters.main),
                               &interpreter, sizeof interpreter) &&
           (!interpreter ||
            nbp_peek_read_alone(
                peek, (const void *)(interpreter + offsetof(PyInterpreterState, threads.head)),
                (void *)state, sizeof *state));
}

bool nbp_frames_first_state_is_readable(void) {
    PyInterpreterState *interpreter = PyInterpreterState_Main();
    bool is_same = false;
    /* Without the GIL, a thread may start between the two reads. */
    for (int left = 8; left && !is_same; left--) {
        is_same = interpreter->threads.head == PyInterpreterState_ThreadHead(interpreter);
    }
    return is_same && _PyRuntime.interpreters.main == interpreter;
}

const void *nbp_runtime_state(size_t *size_bytes) {
    *size_bytes = sizeof _PyRuntime;
    return &_PyRuntime;
}

/* Single words of static memory, which other threads change as they please. */
__attribute__((no_sanitize("thread"))) nbp_interpreter_status
nbp_interpreter_status_of(const PyInterpreterState *interpreter) {
#if PY_VERSION_HEX >= 0x030C0000
    const struct _gil_runtime_state *gil = &interpreter->_gil;
#else
    const struct _gil_runtime_state *gil = &_PyRuntime.ceval.gil;
#endif
    bool is_held = *(const volatile int *)&gil->locked > 0;
    nbp_interpreter_status status = {
        .gil_holder = is_held ? *(const void *const volatile *)&gil->last_holder : NULL,
        .is_collecting = *(const volatile int *)&interpreter->gc.collecting};
    status.collector = status.gil_holder;
#ifdef Py_GIL_DISABLED
    if (!status.collector) {
        status.collector = *(const void *const volatile *)&interpreter->stoptheworld.requester;
    }
#endif
    return status;
}

__attribute__((no_sanitize("thread"))) bool nbp_interpreter_is_stopping_threads(void) {
#ifdef Py_GIL_DISABLED
    const volatile struct _stoptheworld_state *stop = &PyInterpreterState_Main()->stoptheworld;
    return stop->requested && !stop->world_stopped;
#else
    return false;
#endif
}

bool nbp_interpreter_status_is_readable(void) {
    const PyThreadState *state = PyThreadState_Get();
#ifdef Py_GIL_DISABLED
    bool has_found_gil = state->interp->ceval.gil == &state->interp->_gil;
#else
    bool has_found_gil = nbp_interpreter_status_of(state->interp).gil_holder == state;
#endif
    return has_found_gil && state->interp->gc.enabled == PyGC_IsEnabled();
}
