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

#include <stdbool.h>

/* Calls `on_load` now, and whenever there may be something new, on the thread that loaded it. Calls
 * never overlap, and none comes after nbp_load_watch_stop returns. */
void nbp_load_watch_start(void (*on_load)(void));
void nbp_load_watch_stop(void);

/* The same for --memory, which may run with or without the devices' watcher above. `update` is
 * called as `on_load` is, with true. As it leaves it is called with false, to undo its hooks while
 * no other thread can be setting any. */
void nbp_load_watch_join(void (*update)(bool is_on));
void nbp_load_watch_leave(void);

/* Calls `on_load` for a reason of the caller's own, if the watch is on. Any thread. If another
 * thread is in `on_load`, that one calls it again, and this returns at once. */
void nbp_load_watch_notice(void);

/* Given a function that the code at `caller` asks dlsym for, returns a hook to answer with, or
 * NULL. A hook must stay callable for ever, since the caller keeps it. Called on any thread. */
typedef void *nbp_lookup_filter(const char *name, void *function, const void *caller);

/* Sets the one filter, for the names that begin with `prefix`. It applies from start to stop. */
void nbp_load_watch_filter(const char *prefix, nbp_lookup_filter *filter);

/* In a forked child: stops the calls, without taking a lock. */
void nbp_load_watch_abandon(void);

#endif
