/* The kernel's own log: one line for each event, on the standard error that it was started with.
 *
 * Any thread, no GIL. */
#ifndef NBP_KERNEL_LOG_H
#define NBP_KERNEL_LOG_H

#include "base/log_line.h"

/* Keeps a copy of descriptor 2, before that is redirected to the notebook. */
void nbp_log_detach(void);
int nbp_log_descriptor(void);

void nbp_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
