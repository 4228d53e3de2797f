#include "tracer/linux/thread_status.h"

#include "tracer/linux/proc.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* What pthread_getcpuclockid gives, which needs a pthread_t that is still valid. */
clockid_t nbp_thread_status_clock(long thread_id) {
    return (clockid_t)(~(unsigned long)thread_id << 3 | 6);
}

int64_t nbp_thread_status_cpu_ns(long thread_id) {
    clockid_t clock = nbp_thread_status_clock(thread_id);
    struct timespec used;
    return clock_gettime(clock, &used) == 0 ? used.tv_sec * INT64_C(1000000000) + used.tv_nsec : -1;
}

nbp_thread_state nbp_thread_status_state_in(int process_id, long thread_id) {
    char status[64]; /* the id, the name in parentheses, and the state */
    nbp_proc_read(status, sizeof status, "/proc/%d/task/%ld/stat", process_id, thread_id);
    const char *name_end = strrchr(status, ')');
    if (!name_end || !name_end[1]) {
        return NBP_STATE_UNKNOWN;
    }
    return name_end[2] == 'R' ? NBP_STATE_RUNNABLE : NBP_STATE_ASLEEP;
}

nbp_thread_state nbp_thread_status_state(long thread_id) {
    return nbp_thread_status_state_in(getpid(), thread_id);
}

static bool is_ours(long thread_id) {
    static const char prefix[] = "nbprof-";
    char name[32];
    nbp_proc_read(name, sizeof name, "/proc/self/task/%ld/comm", thread_id);
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

long nbp_thread_status_find_runnable(bool (*is_wanted)(const void *context, long thread_id),
                                     const void *context) {
    enum {
        MOST_THREADS = 256
    };
    DIR *folder = opendir("/proc/self/task");
    if (!folder) {
        return 0;
    }
    long found = 0;
    const struct dirent *entry;
    for (int tried = 0; !found && tried < MOST_THREADS && (entry = readdir(folder)); tried++) {
        long id = strtol(entry->d_name, NULL, 10);
        if (id > 0 && is_wanted(context, id) && nbp_thread_status_state(id) == NBP_STATE_RUNNABLE &&
            !is_ours(id)) {
            found = id;
        }
    }
    closedir(folder);
    return found;
}
