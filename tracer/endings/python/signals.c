/* A signal handler cannot safely run Python, so it looks for a thread that can:
 *
 * 1. At once, it asks the main thread for a pending call, which runs before its next bytecode.
 * 2. A timer then repeats the signal. If the main thread is blocked, or in native code that has
 *    let go of the GIL, the first tick starts a thread. None is kept waiting beforehand, because
 *    os.fork() warns in a process that has threads.
 * 3. If native code keeps the GIL for a second, the handler runs the rescue on top of that code,
 *    and never returns to it.
 * 4. Without the GIL, such code lets the rescue start, but holds it up as soon as Python has to
 *    stop all threads. The handler then detaches that thread, and never returns to it either.
 *
 * None of these calls is async-signal-safe: each can meet a lock that the interrupted code holds,
 * and the last two half-made data. The process is due to end anyway, so the worst outcome is the
 * one without us: a crash or the deadline ends it by the original signal, and no profile is saved.
 */
#include "tracer/endings/python/signals.h"

#include "base/array.h"
#include "tracer/cpython/frames.h"
#include "tracer/endings/python/rescue.h"

#include <stdatomic.h>
#include <sys/syscall.h>

enum {
    TICK_NS = 50 * 1000 * 1000,
    STUCK_TICKS = 20,
    DEADLINE_TICKS = 400,
};

/* Schedulers warn with the last three. SIGINT counts only where a program has made it fatal. */
static const char *const names[NSIG] = {
    [SIGTERM] = "SIGTERM", [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",
    [SIGXCPU] = "SIGXCPU", [SIGUSR1] = "SIGUSR1", [SIGUSR2] = "SIGUSR2",
};

static atomic_int caught, ticks, deferrals;
static atomic_bool has_thread;

static _Noreturn void die_of(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    for (kill(getpid(), number);;) {
        pause();
    }
}

void nbp_signals_act(void) {
    if (caught && !deferrals && nbp_rescue_is_set()) {
        PyGC_Disable(); /* no finalizer of the program's runs after the signal */
        if (nbp_rescue_run(names[caught])) {
            die_of(caught);
        }
    }
}

static int act_as_pending_call(void *Py_UNUSED(unused)) {
    nbp_signals_act();
    return 0;
}

static void *act_as_thread(void *Py_UNUSED(unused)) {
    PyGILState_STATE state = PyGILState_Ensure();
    nbp_signals_act();
    PyGILState_Release(state);
    return NULL;
}

static void on_crash(int Py_UNUSED(number)) {
    die_of(caught);
}

static void catch_crashes(void) {
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT};
    for (size_t at = 0; at < NBP_COUNT(crashes); at++) {
        sigaction(crashes[at], &(struct sigaction){.sa_handler = on_crash}, NULL);
    }
}

/* By system call, because timer_create allocates before glibc 2.34. */
static bool start_ticks(int number) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    struct itimerspec period = {.it_interval.tv_nsec = TICK_NS, .it_value.tv_nsec = TICK_NS};
    int timer;
    return syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
           syscall(SYS_timer_settime, timer, 0, &period, NULL) == 0;
}

/* Ticks may never reach the thread that keeps the GIL. */
static void signal_python_threads(void) {
    for (PyThreadState *state = PyInterpreterState_ThreadHead(PyInterpreterState_Main()); state;
         state = PyThreadState_Next(state)) {
        syscall(SYS_tgkill, getpid(), state->native_thread_id, caught);
    }
}

static void clear_the_way(bool is_tick, int count) {
    if (!nbp_interpreter_is_stopping_threads() || count < STUCK_TICKS) {
        return;
    }
    if (is_tick && count % STUCK_TICKS == 0) {
        signal_python_threads();
    } else if (!is_tick && nbp_holds_gil() && !nbp_rescue_is_running_here()) {
        for (PyEval_SaveThread();;) {
            pause();
        }
    }
}

static void on_repeat(bool is_tick) {
    int count = is_tick ? ++ticks : ticks;
    if (count >= DEADLINE_TICKS) {
        die_of(caught);
    }
    if (!count || deferrals) {
        return;
    }
    if (nbp_rescue_is_running()) {
        clear_the_way(is_tick, count);
        return;
    }
    pthread_t thread;
    if (nbp_holds_gil()) {
        if (count >= STUCK_TICKS) {
            nbp_signals_act();
        } else if (is_tick && !has_thread) {
            /* Linux may give every tick to the thread that runs, so pass it on. Until a new thread
             * asks for the GIL, a traced thread of Python 3.11 spins on the pending call. */
            syscall(SYS_tgkill, getpid(), getpid(), caught);
        }
    } else if (!atomic_exchange(&has_thread, true)) {
        has_thread = pthread_create(&thread, NULL, act_as_thread, NULL) == 0;
    } else if (is_tick && count % STUCK_TICKS == 0) {
        signal_python_threads();
    }
}

static void on_signal(int number, siginfo_t *about, void *context);

/* SA_NODEFER lets the deadline through while step 3 runs. */
static const struct sigaction ours = {.sa_sigaction = on_signal,
                                      .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER};

static bool is_handled_by(int number, const struct sigaction *action) {
    struct sigaction now;
    return sigaction(number, NULL, &now) == 0 && now.sa_handler == action->sa_handler;
}

static void on_signal(int number, siginfo_t *about, void *Py_UNUSED(context)) {
    int earlier_errno = errno, none = 0;
    if (!is_handled_by(number, &ours)) {
        return; /* a library's handler calls the one that it replaced, but would not call SIG_DFL */
    }
    if (!nbp_rescue_is_set()) {
        die_of(number);
    }
    if (atomic_compare_exchange_strong(&caught, &none, number)) {
        catch_crashes();
        if (!start_ticks(number)) {
            die_of(number);
        }
        Py_AddPendingCall(act_as_pending_call, NULL);
    } else {
        on_repeat(about && about->si_code == SI_TIMER);
    }
    errno = earlier_errno;
}

/* The kernel drops a signal that process 1, as in a container, does not handle. */
static bool is_fatal_by_default(int number) {
    return number > 0 && number < NSIG && names[number] && getpid() != 1;
}

static void replace(const struct sigaction *from, const struct sigaction *to) {
    for (int number = 1; number < NSIG; number++) {
        if (is_fatal_by_default(number) && is_handled_by(number, from)) {
            sigaction(number, to, NULL);
        }
    }
}

void nbp_signals_catch(void) {
    caught = ticks = deferrals = 0; /* a forked child has its parent's */
    has_thread = false;
    replace(&(struct sigaction){.sa_handler = SIG_DFL}, &ours);
}

void nbp_signals_release(void) {
    if (caught) {
        die_of(caught);
    }
    replace(&ours, &(struct sigaction){.sa_handler = SIG_DFL});
}

void nbp_signals_defer(void) {
    deferrals++;
}

void nbp_signals_resume(void) {
    deferrals -= deferrals > 0;
    nbp_signals_act();
}

int nbp_signals_sigaction(int number, const struct sigaction *action, struct sigaction *earlier) {
    if (action && is_fatal_by_default(number) && nbp_rescue_is_set()) {
        /* Once the signal has come, its ticks must keep reaching us. */
        action = action->sa_handler == SIG_DFL || number == caught ? &ours : action;
    }
    int status = sigaction(number, action, earlier);
    if (status == 0 && earlier && earlier->sa_handler == ours.sa_handler) {
        *earlier = (struct sigaction){.sa_handler = SIG_DFL};
    }
    return status;
}
