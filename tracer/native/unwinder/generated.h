/* Code that a compiler inside the process has generated, as LLVM does for numba.
 *
 * Such a compiler keeps a list for debuggers, with an ELF object for each piece of code. The list
 * is there whether or not anyone reads it, so it also has what was compiled before the profile.
 * Follows "JIT Compilation Interface" in GDB's manual. One thread at a time; no GIL. A zeroed one
 * is empty.
 */
#ifndef NBP_TRACER_NATIVE_UNWINDER_GENERATED_H
#define NBP_TRACER_NATIVE_UNWINDER_GENERATED_H

#include "tracer/native/unwinder/images.h"

typedef struct {
    uintptr_t address; /* of the ELF object, in the compiler's memory */
    size_t size_bytes;
    bool is_numba;
    nbp_symbols symbols;
    uintptr_t frames; /* its .eh_frame, as loaded; 0 if it has none */
    size_t frames_bytes;
} nbp_generated_object;

typedef struct {
    uintptr_t descriptor, newest_entry;
    bool is_numba;
} nbp_compiler;

typedef struct {
    NBP_ARRAY(nbp_compiler) compilers;
    NBP_ARRAY(nbp_generated_object) objects;
} nbp_generated;

/* Returns whether anything has changed. It is quick when nothing has. */
bool nbp_generated_refresh(nbp_generated *generated, nbp_images *images, const nbp_peek *peek);
void nbp_generated_free(nbp_generated *generated);

/* The object that has a function at `pc`, or NULL. */
const nbp_generated_object *nbp_generated_find(const nbp_generated *generated, uintptr_t pc);

#endif
