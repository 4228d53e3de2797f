/* Recognises the allocators that allocators.h has hooks for, and gives those their originals.
 *
 * One thread at a time; no GIL. */
#ifndef NBP_TRACER_MEMORY_KNOWN_ALLOCATORS_H
#define NBP_TRACER_MEMORY_KNOWN_ALLOCATORS_H

#include "tracer/hooks/imports.h"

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
