#include "base/log_line.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void nbp_log_line(int descriptor, const char *prefix, const char *format, va_list arguments) {
    char line[768];
    snprintf(line, sizeof line, "%s", prefix);
    size_t size_bytes = strlen(line);
    vsnprintf(line + size_bytes, sizeof line - size_bytes, format, arguments);
    for (; line[size_bytes]; size_bytes++) {
        if ((unsigned char)line[size_bytes] < ' ' || line[size_bytes] == '\x7f') {
            line[size_bytes] = '?';
        }
    }
    line[size_bytes] = '\n';
    nbp_write_all(descriptor, line, size_bytes + 1);
}

void nbp_write_all(int descriptor, const char *bytes, size_t size_bytes) {
    while (size_bytes) {
        ssize_t written = write(descriptor, bytes, size_bytes);
        if (written > 0) {
            bytes += written;
            size_bytes -= (size_t)written;
        } else if (errno != EINTR) {
            return;
        }
    }
}
