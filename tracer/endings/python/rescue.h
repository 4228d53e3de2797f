/* Calls Python one last time before the process ends without unwinding, so that it can save its
 * profiles. Needs the GIL, unless a function says otherwise. */
#ifndef NBP_TRACER_ENDINGS_PYTHON_RESCUE_H
#define NBP_TRACER_ENDINGS_PYTHON_RESCUE_H

#include "base/binding.h"

/* `save` will be called with what ends the process, such as "SIGTERM". NULL takes it away. */
void nbp_rescue_set(PyObject *save);

/* Calls `save`. If another thread is doing so, waits for that instead. Returns false, at once, if
 * this thread is already inside it. */
bool nbp_rescue_run(const char *cause);

/* These three need no GIL, and may be called in a signal handler. */

/* Whether this very process has set a function, and not the one that it was forked from. */
bool nbp_rescue_is_set(void);
bool nbp_rescue_is_running(void);
bool nbp_rescue_is_running_here(void);
bool nbp_holds_gil(void);

#endif
