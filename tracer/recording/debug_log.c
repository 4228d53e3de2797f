#include "tracer/recording/debug_log.h"

#include "base/log_line.h"
#include "base/names.h"
#include "tracer/linux/cpu.h"
#include "tracer/recording/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Atomic(const char *) log_path;

static int open_log(const char *path) {
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
}

bool nbp_debug_log_configure(nbp_error *error) {
    static nbp_names paths; /* never freed: another thread may be writing to an earlier one */
    static const char *last_given;
    const char *given = getenv("NBPROF_DEBUG_LOG");
    given = given && *given ? nbp_names_keep(&paths, given) : NULL;
    if (!given || (given == last_given && log_path)) {
        log_path = given ? log_path : NULL;
        return true;
    }
    last_given = given;
    /* A relative name is made absolute once, because the program may change directory. */
    char absolute[PATH_MAX];
    int file = open_log(given);
    log_path = file < 0 ? NULL : nbp_names_keep(&paths, realpath(given, absolute) ?: given);
    if (file < 0) {
        return nbp_fail(error, NBP_ERROR_SYSTEM, "NBPROF_DEBUG_LOG cannot be written to: %s",
                        strerror(errno));
    }
    close(file);
    return true;
}

void nbp_debug_log(const char *format, ...) {
    const char *path = log_path;
    int saved_errno = errno, file = path ? open_log(path) : -1;
    if (file >= 0) {
        char prefix[64];
        snprintf(prefix, sizeof prefix, "%.6f %d/%ld ", (double)nbp_unix_ns() / 1e9, (int)getpid(),
                 nbp_cpu_thread_id());
        va_list arguments;
        va_start(arguments, format);
        nbp_log_line(file, prefix, format, arguments);
        va_end(arguments);
        close(file);
    }
    errno = saved_errno;
}
