#include "tracer/endings/python/rescue.h"

#include "tracer/cpython/compat.h"
#include "tracer/cpython/exclusion.h"

#include <stdatomic.h>

enum {
    POLL_US = 1000,
    SPARE_FRAMES = 100, /* the program may be at its recursion limit */
};

static PyObject *save_profiles;
static _Atomic pid_t owner;
static _Atomic(PyThreadState *) runner;

void nbp_rescue_set(PyObject *save) {
    if (save && owner != getpid()) {
        runner = NULL;
    }
    owner = save ? getpid() : 0;
    Py_XSETREF(save_profiles, Py_XNewRef(save));
}

static void call(PyObject *save, const char *cause) {
    PyErr_Clear(); /* of the code that a signal has cut off */
    int limit = Py_GetRecursionLimit();
    Py_SetRecursionLimit(limit < INT_MAX - SPARE_FRAMES ? limit + SPARE_FRAMES : limit);
    PyObject *result = PyObject_CallFunction(save, "s", cause);
    if (!result) {
        PyErr_WriteUnraisable(save);
    }
    Py_XDECREF(result);
    Py_SetRecursionLimit(limit);
}

bool nbp_rescue_run(const char *cause) {
    NBP_EXCLUSIVE_SCOPE();
    if (runner == PyThreadState_Get()) {
        return false;
    }
    while (runner) {
        Py_BEGIN_ALLOW_THREADS
        usleep(POLL_US);
        Py_END_ALLOW_THREADS
    }
    PyObject *save = Py_XNewRef(save_profiles);
    if (save) {
        runner = PyThreadState_Get();
        call(save, cause);
        runner = NULL;
        Py_DECREF(save);
    }
    return true;
}

bool nbp_rescue_is_set(void) {
    return owner == getpid();
}

bool nbp_rescue_is_running(void) {
    return runner != NULL;
}

bool nbp_rescue_is_running_here(void) {
    return runner && runner == PyThreadState_GetUnchecked();
}

bool nbp_holds_gil(void) {
    const PyThreadState *state = PyThreadState_GetUnchecked();
    return state && state == PyGILState_GetThisThreadState();
}
