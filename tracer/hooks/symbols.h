/* Finds functions that a library does not export, in the symbol table of its file. 64-bit ELF.
 *
 * Any thread, no GIL. Follows the System V ABI's "Sections" and "Symbol Table". */
#ifndef NBP_TRACER_HOOKS_SYMBOLS_H
#define NBP_TRACER_HOOKS_SYMBOLS_H

#include "tracer/hooks/libraries.h"

typedef struct {
    const char *name;
    void *address; /* NULL if the file is stripped, or no longer holds the code that was loaded */
    void **slot;   /* the word in the global offset table that holds it; NULL if calls are direct */
} nbp_private_function;

/* Give each function its name, and zero the rest. */
void nbp_library_find_private(const nbp_library *library, nbp_private_function *functions,
                              size_t count);

#endif
