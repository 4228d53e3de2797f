#include "kernel/lifetime.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel/log.h"
#include "kernel/thread.h"
#include "kernel/wake.h"

enum {
    WATCH_MS = 500,
    GRACE_MS = 5000
};

/* jupyter_client gives each kernel a session. In any other case the group may hold unrelated
 * processes. */
static bool owns_process_group(void) {
    return getsid(0) == getpid();
}

void nbp_interrupt(void) {
    kill(owns_process_group() ? 0 : getpid(), SIGINT);
}

void nbp_end_children(void) {
    if (owns_process_group()) {
        signal(SIGTERM, SIG_IGN);
        kill(0, SIGTERM);
    }
}

static bool exists(pid_t process) {
    return kill(process, 0) == 0 || errno == EPERM;
}

static bool is_orphan(const nbp_lifetime *lifetime) {
    return (lifetime->parent && getppid() != lifetime->parent) ||
           (lifetime->launcher && !exists(lifetime->launcher));
}

static void *run(void *argument) {
    nbp_lifetime *lifetime = argument;
    while (!nbp_wake_wait(lifetime->stop_wake, WATCH_MS)) {
        if (is_orphan(lifetime)) {
            nbp_log("the process that started the kernel has ended; shutting down");
            nbp_lifetime_stop(lifetime);
            nbp_interrupt();
        }
    }
    nbp_sleep_ms(GRACE_MS);
    nbp_log("still running %d seconds after shutdown; exiting by force", GRACE_MS / 1000);
    nbp_end_children();
    _exit(EXIT_FAILURE);
}

bool nbp_lifetime_start(nbp_lifetime *lifetime, nbp_lanes *lanes, nbp_error *error) {
    const char *setting = getenv("JPY_PARENT_PID");
    pid_t launcher = setting ? (pid_t)strtol(setting, NULL, 10) : 0;
    *lifetime = (nbp_lifetime){.lanes = lanes, .stop_wake = nbp_wake_new(error)};
    if (launcher > 0) {
        lifetime->parent = getppid();
        /* One that cannot be seen is outside our container, unless init has adopted us already. */
        lifetime->launcher = exists(launcher) || lifetime->parent == 1 ? launcher : 0;
    }
    nbp_thread thread;
    return lifetime->stop_wake >= 0 && nbp_thread_start(&thread, run, lifetime, error);
}

static _Atomic(char *) doomed_files[4];

void nbp_remove_at_shutdown(const char *path) {
    static atomic_size_t next;
    free(atomic_exchange(&doomed_files[next++ % NBP_COUNT(doomed_files)], strdup(path)));
}

void nbp_lifetime_stop(nbp_lifetime *lifetime) {
    for (size_t at = 0; at < NBP_COUNT(doomed_files); at++) {
        char *path = atomic_exchange(&doomed_files[at], NULL);
        if (path) {
            unlink(path);
        }
        free(path);
    }
    nbp_lanes_close_all(lifetime->lanes);
    nbp_wake_set(lifetime->stop_wake);
}
