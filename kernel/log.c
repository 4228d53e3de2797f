#include "kernel/log.h"

#include <fcntl.h>
#include <unistd.h>

static int log_descriptor = STDERR_FILENO;

void nbp_log_detach(void) {
    log_descriptor = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
}

int nbp_log_descriptor(void) {
    return log_descriptor;
}

void nbp_log(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    nbp_log_line(log_descriptor, "nbprof kernel: ", format, arguments);
    va_end(arguments);
}
