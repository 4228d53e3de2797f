#include "tracer/cpython/layer_hook.h"

#if NBP_HAS_MONITORING

void nbp_layer_hook_install(void) {
}

void nbp_layer_hook_adopt_thread(void) {
}

bool nbp_layer_hook_remove(void) {
    return true;
}

#else

#include "tracer/cpython/probes.h"
#include "tracer/layers/python/layer_probes.h"

static nbp_map displaced; /* by the id of a thread state */
static uint64_t installer_id;

static Py_tracefunc displaced_on(const PyThreadState *state) {
    return (Py_tracefunc)(uintptr_t)nbp_map_get(&displaced, state->id);
}

static int on_profile(PyObject *object, PyFrameObject *frame, int what, PyObject *argument) {
    if (what == PyTrace_CALL || what == PyTrace_RETURN) {
        PyObject *code = (PyObject *)PyFrame_GetCode(frame);
        (what == PyTrace_CALL ? nbp_layer_probes_enter : nbp_layer_probes_leave)(code);
        Py_DECREF(code);
    }
    Py_tracefunc hook = displaced.count ? displaced_on(PyThreadState_Get()) : NULL;
    return hook ? hook(object, frame, what, argument) : 0;
}

static void set_hook(PyThreadState *state, bool is_wanted) {
    Py_tracefunc hook = state->c_profilefunc;
    if (!is_wanted) {
        state->c_profilefunc = hook == on_profile ? displaced_on(state) : hook;
    } else if (hook != on_profile &&
               (!hook || nbp_map_put(&displaced, state->id, (uintptr_t)hook))) {
        state->c_profilefunc = on_profile;
    }
    /* The pair makes the interpreter look at the hooks again. */
    PyThreadState_EnterTracing(state);
    PyThreadState_LeaveTracing(state);
}

/* Returns whether the installing thread had our hook. The function view steps aside meanwhile. */
static bool set_hooks(bool is_wanted) {
    bool was_there = true;
    if (nbp_probed_calls) {
        nbp_probes_close_calls();
    }
    for (PyThreadState *state = PyInterpreterState_ThreadHead(PyInterpreterState_Get()); state;
         state = PyThreadState_Next(state)) {
        was_there &= state->id != installer_id || state->c_profilefunc == on_profile;
        set_hook(state, is_wanted);
    }
    if (nbp_probed_calls) {
        nbp_probes_open_calls();
    }
    return was_there;
}

void nbp_layer_hook_install(void) {
    installer_id = PyThreadState_Get()->id;
    set_hooks(true);
}

void nbp_layer_hook_adopt_thread(void) {
    PyEval_SetProfile(installer_id ? on_profile : NULL, NULL);
}

bool nbp_layer_hook_remove(void) {
    bool was_there = !installer_id || set_hooks(false);
    installer_id = 0;
    nbp_map_free(&displaced);
    return was_there;
}

#endif
