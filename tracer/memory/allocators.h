/* The hooks for native allocators, and the table of the functions that they stand in for.
 *
 * A hook runs on any thread, without the GIL, and stays callable for ever: a library may have kept
 * its address. The functions here are for one thread at a time. */
#ifndef NBP_TRACER_MEMORY_ALLOCATORS_H
#define NBP_TRACER_MEMORY_ALLOCATORS_H

#include "tracer/hooks/imports.h"

typedef enum {
    NBP_FAMILY_MALLOC,
    NBP_FAMILY_MMAP,
    NBP_FAMILY_ARROW,
    NBP_FAMILY_DUCKDB,
    NBP_FAMILY_POLARS,
    NBP_FAMILY_TORCH,
    NBP_FAMILY_FFI,
} nbp_allocator_family;

typedef struct {
    nbp_allocator_family family;
    void *hook;
    _Atomic(void *) original; /* NULL until its library is found; then it never changes */
} nbp_allocator_function;

/* Side by side. The names end with NULL. */
extern const char *const nbp_allocator_names[];
extern nbp_allocator_function nbp_allocator_functions[];

/* Finds the process's own malloc and mmap. Call it before the next. */
void nbp_allocators_find_system(void);

typedef struct {
    bool has_allocator;    /* one with hooks: its mappings are only reserves, and must not count */
    const char *unknown;   /* the name of an allocator that it has in a form that we do not know */
    const nbp_slot *slots; /* through which it calls functions that it does not export */
    size_t slot_count;
} nbp_library_allocator;

/* Takes up the functions that this library defines. */
nbp_library_allocator nbp_allocators_meet(const nbp_library *library);

#endif
