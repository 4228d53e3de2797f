/* Notices a library that is loaded during a recording, before its first use. Linux only.
 *
 * Whoever opens a library next calls dlsym: Python for the module's entry point, a loader for its
 * vendor's. So while the watch is on, each library's calls to dlsym come here first. (Hooking
 * dlopen would change where it searches, which depends on its caller.) An OpenCL loader builds its
 * own dispatch tables after its last dlsym, so the return from clGetPlatformIDs is watched too.
 *
 * Start and stop from one thread. No GIL. */
#ifndef NBP_TRACER_HOOKS_LOAD_WATCH_H
#define NBP_TRACER_HOOKS_LOAD_WATCH_H

/* Calls `on_load` now, and whenever there may be something new, on the thread that loaded it. Calls
 * never overlap, and none comes after nbp_load_watch_stop returns. */
void nbp_load_watch_start(void (*on_load)(void));
void nbp_load_watch_stop(void);

/* In a forked child: stops the calls, without taking a lock. */
void nbp_load_watch_abandon(void);

#endif
