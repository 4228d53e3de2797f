/* Redirects other libraries' calls to imported functions. Linux only, 64-bit ELF.
 *
 * One thread at a time; no GIL. Follows the System V ABI's "Dynamic Section" and "Relocation". */
#ifndef NBP_TRACER_HOOKS_IMPORTS_H
#define NBP_TRACER_HOOKS_IMPORTS_H

#include "base/array.h"
#include "base/names.h"
#include "tracer/hooks/libraries.h"

/* One library's slot for a function. Finding it is slow, so it is kept between recordings. */
typedef struct {
    const char *path;
    uintptr_t base;
    void **slot;
    void *hook, *earlier;
} nbp_import;

/* Set the first two members and zero the rest. Our own library's calls are never redirected. */
typedef struct {
    const char *const *names; /* ends with NULL */
    /* The hook for calls to `names[index]` that now reach `target`, or NULL to leave them. */
    void *(*choose)(size_t index, void *target);
    const void *only_in; /* optional: an address in the one library to redirect */
    bool is_on;
    nbp_library_cursor cursor;
    nbp_names paths;
    NBP_ARRAY(nbp_import) imports;
} nbp_redirects;

/* Turns them on or off in every library that is loaded now. Returns false if nothing had to be
 * done, which is quick. */
bool nbp_redirects_set(nbp_redirects *redirects, bool is_on);

/* Whether the library calls `name` in another. */
bool nbp_library_imports(const nbp_library *library, const char *name);

enum {
    NBP_MOST_SLOT_NAMES = 32
};

/* A word that the loader fills with a function's address. */
typedef struct {
    void **address;
    size_t index;     /* of the function's name */
    bool is_lazy;     /* it may stay unbound until the first call */
    bool is_variable; /* of the library's own, which may have stored something else since */
} nbp_slot;

/* Visits every slot of these functions, also of those that the library defines itself. `names` ends
 * with NULL. */
void nbp_library_visit_slots(const nbp_library *library, const char *const *names,
                             void (*visit)(nbp_slot slot, void *context), void *context);

#endif
