/* The shared libraries of this process. Linux only.
 *
 * Any thread, no GIL. Nothing here loads a library. These functions take the dynamic loader's
 * locks, so never call them under a lock that a library's constructor could ask for. */
#ifndef NBP_TRACER_HOOKS_LIBRARIES_H
#define NBP_TRACER_HOOKS_LIBRARIES_H

#include "base/map.h"

#include <link.h>

/* A library that is fully loaded, and stays so during the visit. */
typedef struct {
    const char *path; /* "" for the program itself */
    void *handle;
    const struct link_map *map;
} nbp_library;

/* Which libraries a visitor has seen. A zeroed one has seen none. */
typedef struct {
    nbp_map seen;
    unsigned long long loads, unloads;
} nbp_library_cursor;

typedef void nbp_library_visitor(const nbp_library *library, void *context);

/* Visits the libraries that `cursor` has not seen; with NULL, all. After a library was unloaded,
 * all count as unseen, since its address may be another's now. */
void nbp_libraries_visit(nbp_library_cursor *cursor, nbp_library_visitor *visit, void *context);

/* Visits the library at `path`, if it is loaded. */
void nbp_library_visit(const char *path, nbp_library_visitor *visit, void *context);

/* Whether a library was loaded or unloaded since `cursor` was last used. */
bool nbp_libraries_changed(const nbp_library_cursor *cursor);

bool nbp_library_contains(const nbp_library *library, const void *address);

/* Whether the library's file name starts with `prefix`. */
bool nbp_library_is_named(const nbp_library *library, const char *prefix);

/* A symbol of the library itself, not of one that it needs; or NULL. */
void *nbp_library_symbol(const nbp_library *library, const char *name);

/* Keeps the library loaded for good, and returns a handle to it. */
void *nbp_library_keep(const nbp_library *library);

/* Stores each of `values` that is not NULL in the same place of `slots`, even where the loader has
 * made them read-only. Each store is atomic. Returns false when the system refuses. */
bool nbp_libraries_patch(void **slots, void *const *values, size_t count);

/* Replaces each `from` in the library's variables with `to`. It reads all of them, so it takes
 * about a millisecond for every few megabytes. */
void nbp_library_replace_pointers(const nbp_library *library, void *const *from, void *const *to,
                                  size_t count);

#endif
