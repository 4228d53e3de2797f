#include "tracer/recording/python/fork.h"

#include "tracer/journal/python/journal.h"
#include "tracer/linux/cpu.h"
#include "tracer/recording/background.h"
#include "tracer/recording/python/collectors.h"
#include "tracer/recording/python/lifecycle.h"
#include "tracer/texts/texts.h"

#include <pthread.h>

static void silence(void) {
    nbp_threads_after_fork();
    nbp_collectors_after_fork();
    nbp_backgrounds_after_fork();
    nbp_texts_after_fork();
    nbp_journal_after_fork();
}

static PyObject *clean_up(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    nbp_recordings_after_fork();
    Py_RETURN_NONE;
}

/* The call of os.fork that is under way on the main thread. */
static nbp_frame forking;

static void switch_backgrounds(void (*pause_or_resume)(void)) {
    if (nbp_backgrounds_exist()) {
        Py_BEGIN_ALLOW_THREADS
        pause_or_resume();
        Py_END_ALLOW_THREADS
    }
}

static void resume_threads(void) {
    nbp_recordings_resume_samplers();
    switch_backgrounds(nbp_backgrounds_resume);
}

/* A fork on another thread gets the warning anyway. */
static PyObject *pause_samplers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    if (nbp_cpu_thread_id() == getpid()) {
        forking = nbp_frames_top();
        switch_backgrounds(nbp_backgrounds_pause);
        nbp_recordings_pause_samplers();
    }
    Py_RETURN_NONE;
}

/* Some releases of Python count the threads only after they have run the program's own handlers. */
static bool is_in_a_handler(void) {
    nbp_stack stack = nbp_frames_of(PyThreadState_Get());
    nbp_frame frame;
    for (bool is_top = true; stack.next(&stack, &frame); is_top = false) {
        if (frame.code == forking.code) {
            return !is_top && frame.unit == forking.unit;
        }
    }
    return false;
}

static int resume_samplers(void *Py_UNUSED(unused)) {
    if (!is_in_a_handler() || Py_AddPendingCall(resume_samplers, NULL) < 0) {
        resume_threads();
    }
    return 0;
}

static PyObject *resume_samplers_soon(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    if (nbp_cpu_thread_id() == getpid() && Py_AddPendingCall(resume_samplers, NULL) < 0) {
        resume_threads();
    }
    Py_RETURN_NONE;
}

bool nbp_fork_watch(PyObject *module) {
    static PyMethodDef before = {"before_fork", pause_samplers, METH_NOARGS, NULL};
    static PyMethodDef in_parent = {"after_fork_in_parent", resume_samplers_soon, METH_NOARGS,
                                    NULL};
    static PyMethodDef in_child = {"after_fork_in_child", clean_up, METH_NOARGS, NULL};
    PyObject *os = PyImport_ImportModule("os"), *no_arguments = PyTuple_New(0);
    PyObject *add = os ? PyObject_GetAttrString(os, "register_at_fork") : NULL;
    PyObject *keywords = add ? Py_BuildValue("{sNsNsN}", "before", PyCFunction_New(&before, module),
                                             "after_in_parent", PyCFunction_New(&in_parent, module),
                                             "after_in_child", PyCFunction_New(&in_child, module))
                             : NULL;
    PyObject *result = keywords ? PyObject_Call(add, no_arguments, keywords) : NULL;
    bool ok = result && (pthread_atfork(NULL, NULL, silence) == 0 || PyErr_NoMemory());
    Py_XDECREF(result);
    Py_XDECREF(keywords);
    Py_XDECREF(add);
    Py_XDECREF(no_arguments);
    Py_XDECREF(os);
    return ok;
}
