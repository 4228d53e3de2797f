/* Reads a str that may be freed at any moment. Any thread, no GIL, and no malloc. */
#ifndef NBP_TRACER_CPYTHON_STRINGS_H
#define NBP_TRACER_CPYTHON_STRINGS_H

#include "tracer/cpython/compat.h"

#include "tracer/linux/peek.h"

enum {
    NBP_MOST_CHARACTERS = 1024
};

typedef struct {
    char text[NBP_MOST_CHARACTERS * 4 + 1];
    uint32_t raw[NBP_MOST_CHARACTERS];
} nbp_utf8_buffer;

/* Fills `buffer->text` with the start of a code object's name or file. False if it is no str. */
bool nbp_string_peek(nbp_peek *peek, const PyObject *string, nbp_utf8_buffer *buffer);

#endif
