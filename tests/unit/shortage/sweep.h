/* Fails each allocation in turn: ours, and Jansson's. The sanitizers see leaks and worse. */
#ifndef NBP_TESTS_UNIT_MEMORY_SWEEP_H
#define NBP_TESTS_UNIT_MEMORY_SWEEP_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/* Requires `attempt` to report each failure as one of memory, and to succeed without any. */
void sweep(bool (*attempt)(nbp_error *error));

#endif
