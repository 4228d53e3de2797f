/* Finds an instruction's position in the source, from a copy of its code's `co_linetable`.
 *
 * Follows CPython's InternalDocs/code_objects.md. The bytes may be anything. Any thread, no GIL. */
#ifndef NBP_TRACER_CPYTHON_LOCATIONS_H
#define NBP_TRACER_CPYTHON_LOCATIONS_H

#include <stddef.h>
#include <stdint.h>

/* The columns count bytes of UTF-8. They are -1 where unknown, as is an end on a later line. */
typedef struct {
    int32_t line, column, end_column;
} nbp_location;

/* An instruction that has no line of its own gets the one before it. */
nbp_location nbp_location_of(const uint8_t *table, size_t size_bytes, int32_t first_line,
                             size_t unit);

#endif
