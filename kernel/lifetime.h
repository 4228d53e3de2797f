/* When the process ends: on request, or because its launcher has died.
 *
 * Any thread, no GIL. A thread of its own watches the launcher, and ends the process by force if
 * Python has not done so within a few seconds. */
#ifndef NBP_KERNEL_LIFETIME_H
#define NBP_KERNEL_LIFETIME_H

#include <sys/types.h>

#include "kernel/lanes.h"

typedef struct {
    nbp_lanes *lanes;
    int stop_wake;
    pid_t parent, launcher; /* 0 if not watched; they differ under a wrapper script */
} nbp_lifetime;

/* The launcher is the process named by JPY_PARENT_PID, as jupyter_client sets it. */
bool nbp_lifetime_start(nbp_lifetime *lifetime, nbp_lanes *lanes, nbp_error *error);

/* Closes the lanes, which makes Python's main thread return once it is idle. */
void nbp_lifetime_stop(nbp_lifetime *lifetime);

/* A file to remove as soon as the end is asked for: a front end may then kill a kernel that is slow
 * to go, and that is no accident. Only the latest few are kept. */
void nbp_remove_at_shutdown(const char *path);

/* SIGINT for the kernel and its children, as a front end would send it. */
void nbp_interrupt(void);

/* SIGTERM for the children that are left in the kernel's process group. */
void nbp_end_children(void);

#endif
