/* Redirects the interpreter's calls of _exit and exec, so that os._exit() and os.exec*() run the
 * rescue (rescue.h) first; and those of sigaction, to signals.h. Needs the GIL. */
#ifndef NBP_TRACER_ENDINGS_PYTHON_EXITS_H
#define NBP_TRACER_ENDINGS_PYTHON_EXITS_H

#include <stdbool.h>

void nbp_exits_redirect(bool is_on);

#endif
