/* The tracer's debug log, for bug reports. It is off unless NBPROF_DEBUG_LOG names a file.
 *
 * The file is opened for each line, so the program finds no descriptor of ours, and a forked child
 * can log too. That is slow: log what happens once in a recording, never a probe's events. */
#ifndef NBP_TRACER_RECORDING_DEBUG_LOG_H
#define NBP_TRACER_RECORDING_DEBUG_LOG_H

#include "base/error.h"

/* Reads the variable again. Under the GIL. Fails, and turns the log off, if it cannot write there.
 */
bool nbp_debug_log_configure(nbp_error *error);

/* Any thread, no GIL, and no malloc. It keeps errno. */
void nbp_debug_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
