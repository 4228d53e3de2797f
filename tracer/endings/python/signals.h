/* Stands in for the default action of the signals that end a job, such as SIGTERM: it runs the
 * rescue (rescue.h), and then lets the same signal end the process. A signal that the program
 * handles or ignores is left alone.
 *
 * Needs the GIL, unless a function says otherwise. Linux only; see signal-safety(7). */
#ifndef NBP_TRACER_ENDINGS_PYTHON_SIGNALS_H
#define NBP_TRACER_ENDINGS_PYTHON_SIGNALS_H

#include "base/binding.h"

#include <signal.h>

void nbp_signals_catch(void);
void nbp_signals_release(void);

/* A signal that comes between these two waits for the second, so that a profile which is being
 * saved anyway is not cut off. They nest. */
void nbp_signals_defer(void);
void nbp_signals_resume(void);

/* Ends the process now, if a signal has come and is not deferred. */
void nbp_signals_act(void);

/* sigaction() for the interpreter, to which our handler is SIG_DFL: it reads that, and by setting
 * that it gets ours back. Needs no GIL, and may be called in a signal handler. */
int nbp_signals_sigaction(int number, const struct sigaction *action, struct sigaction *earlier);

#endif
