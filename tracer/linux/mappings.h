/* Lists this process's anonymous mappings. Any thread, no GIL. Follows proc_pid_maps(5). */
#ifndef NBP_TRACER_LINUX_MAPPINGS_H
#define NBP_TRACER_LINUX_MAPPINGS_H

#include <stddef.h>
#include <stdint.h>

/* Visits those that can be written, by rising address. Without /proc there are none. */
void nbp_anonymous_mappings_visit(void (*visit)(uintptr_t address, size_t size_bytes,
                                                void *context),
                                  void *context);

#endif
