/* Feeds the layer probes on Python 3.11, from each thread's profile hook. From 3.12 on these do
 * nothing, and _layers.py uses sys.monitoring.
 *
 * It stands below the function view's hook, and passes events on to any other. Needs the GIL. */
#ifndef NBP_TRACER_CPYTHON_LAYER_HOOK_H
#define NBP_TRACER_CPYTHON_LAYER_HOOK_H

#include "tracer/cpython/compat.h"

/* On the threads that exist. */
void nbp_layer_hook_install(void);

/* For a thread that began later, and whose hook is only there to call this. */
void nbp_layer_hook_adopt_thread(void);

/* Returns false if another tool has taken the hook of the installing thread meanwhile. */
bool nbp_layer_hook_remove(void);

#endif
