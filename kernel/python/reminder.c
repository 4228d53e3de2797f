/* Wakes the main thread until Python has handled an interrupt.
 *
 * Python's C handler only sets a flag. If it runs after the last look at that flag and before a
 * blocking system call begins, nothing ends the call. So SIGINT also starts a timer, whose SIGURG
 * does. SIGURG is marked as pending along with SIGINT, so its Python handler, which stops the
 * timer, runs right after the interrupt's, and usually none is ever sent. A process ignores SIGURG
 * by default, so a stray one is harmless. */
#include "kernel/python/wire.h"

#include "base/reminder.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static PyObject *get_handler, *stopping_handler;
static PyOS_sighandler_t volatile python_c_handler;
static timer_t timer;
static pid_t timer_owner;      /* a forked child inherits no timer */
static atomic_bool is_running; /* SIGINT may be handled on any thread */

static void set_running(bool running) {
    struct timespec period = {0, running ? NBP_SIGNAL_CHECK_MS * 1000000L : 0};
    is_running = running;
    if (getpid() == timer_owner) {
        timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
    }
}

static void on_interrupt(int number) {
    int saved_errno = errno;
    python_c_handler(number);
    set_running(true);
    PyErr_SetInterruptEx(SIGURG);
    errno = saved_errno;
}

static PyObject *stop(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(arguments)) {
    set_running(false);
    Py_RETURN_NONE;
}

bool nbp_wire_open_reminder(void) {
    static PyMethodDef stopping = {NBP_REMINDER_NAME, stop, METH_VARARGS, NULL};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG};
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) {
        return true; /* interrupts are then as good as Python's own */
    }
    timer_owner = getpid();
    PyObject *signals = PyImport_ImportModule("_signal");
    PyObject *before = signals && (get_handler = PyObject_GetAttrString(signals, "getsignal")) &&
                               (stopping_handler = PyCFunction_New(&stopping, NULL))
                           ? PyObject_CallMethod(signals, "signal", "iO", SIGURG, stopping_handler)
                           : NULL;
    Py_XDECREF(signals);
    Py_XDECREF(before);
    return before != NULL;
}

/* Not if a cell has taken SIGURG for itself. */
static bool can_stop(void) {
    PyObject *handler = stopping_handler ? PyObject_CallFunction(get_handler, "i", SIGURG) : NULL;
    bool is_ours = handler && handler == stopping_handler;
    PyErr_Clear();
    Py_XDECREF(handler);
    return is_ours;
}

void nbp_wire_attach_reminder(void) {
    if (can_stop()) {
        if (!python_c_handler) {
            python_c_handler = PyOS_getsig(SIGINT);
        }
        PyOS_setsig(SIGINT, on_interrupt);
    } else if (is_running) {
        set_running(false);
    }
}
