/* Turns a linker's symbol into the name that its author would know. Any thread, no GIL. */
#ifndef NBP_TRACER_NATIVE_UNWINDER_SYMBOL_NAMES_H
#define NBP_TRACER_NATIVE_UNWINDER_SYMBOL_NAMES_H

#include "base/text.h"

#define NBP_NUMBA_LIBRARY "<numba>"

/* Puts the name, without parameters, in the empty `name`. `library` is a path, or
 * NBP_NUMBA_LIBRARY. A compiler's copies of one function, such as "solve.cold", get the same name.
 */
void nbp_symbol_name(nbp_text *name, const char *symbol, const char *library);

#endif
