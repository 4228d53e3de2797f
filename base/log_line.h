/* Writes the lines of a log. Any thread, no GIL, and no malloc. */
#ifndef NBP_BASE_LOG_LINE_H
#define NBP_BASE_LOG_LINE_H

#include <stdarg.h>
#include <stddef.h>

/* One line, in one write, so that those of several threads do not mix. A long one is cut. Control
 * characters become '?', so that the text of a message cannot forge a line. */
void nbp_log_line(int descriptor, const char *prefix, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* Writes as much as the descriptor accepts. Safe in a signal handler. */
void nbp_write_all(int descriptor, const char *bytes, size_t size_bytes);

#endif
