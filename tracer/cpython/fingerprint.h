/* A hash of a code object's instructions and of the names that they use. It is the same for a copy
 * in another process, however the interpreter has specialised that. Constants are not part of it.
 */
#ifndef NBP_TRACER_CPYTHON_FINGERPRINT_H
#define NBP_TRACER_CPYTHON_FINGERPRINT_H

#include "tracer/cpython/strings.h"

/* Needs the GIL. Never raises: it is 0 when memory runs out. */
uint64_t nbp_fingerprint_of(PyCodeObject *code);

/* Of code that may be freed at any moment. Any thread, no GIL, and no malloc. It is 0 if the code
 * cannot be read, or if a monitoring tool or the JIT has replaced some of its instructions. */
uint64_t nbp_fingerprint_peek(nbp_peek *peek, const void *address, nbp_utf8_buffer *scratch);

#endif
