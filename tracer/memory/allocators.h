/* The hooks for native allocators, and the table of the functions that they stand in for.
 *
 * A hook runs on any thread, without the GIL, and stays callable for ever: a library may have kept
 * its address. */
#ifndef NBP_TRACER_MEMORY_ALLOCATORS_H
#define NBP_TRACER_MEMORY_ALLOCATORS_H

#include <stdatomic.h>
#include <stddef.h>

#define NBP_ARROW_JEMALLOC "_ZN5arrow11memory_pool8internal17JemallocAllocator"

/* X(family, name, symbol), whose hook is hook_<name>. A symbol of C++ also spells its parameters,
 * so it matches only a version that has these. */
#define NBP_ALLOCATOR_FUNCTIONS(X)                                                                 \
    X(MALLOC, malloc, "malloc")                                                                    \
    X(MALLOC, calloc, "calloc")                                                                    \
    X(MALLOC, realloc, "realloc")                                                                  \
    X(MALLOC, reallocarray, "reallocarray")                                                        \
    X(MALLOC, posix_memalign, "posix_memalign")                                                    \
    X(MALLOC, aligned_alloc, "aligned_alloc")                                                      \
    X(MALLOC, memalign, "memalign")                                                                \
    X(MALLOC, valloc, "valloc")                                                                    \
    X(MALLOC, free, "free")                                                                        \
    X(MMAP, mmap, "mmap")                                                                          \
    X(MMAP, mmap64, "mmap64")                                                                      \
    X(MMAP, mremap, "mremap")                                                                      \
    X(MMAP, munmap, "munmap")                                                                      \
    X(ARROW, arrow_mi_malloc_aligned, "arrow_mi_malloc_aligned")                                   \
    X(ARROW, arrow_mi_realloc_aligned, "arrow_mi_realloc_aligned")                                 \
    X(ARROW, arrow_mi_free, "arrow_mi_free")                                                       \
    X(ARROW_JEMALLOC, arrow_je_allocate, NBP_ARROW_JEMALLOC "15AllocateAlignedEllPPh")             \
    X(ARROW_JEMALLOC, arrow_je_resize, NBP_ARROW_JEMALLOC "17ReallocateAlignedElllPPh")            \
    X(ARROW_JEMALLOC, arrow_je_free, NBP_ARROW_JEMALLOC "17DeallocateAlignedEPhll")                \
    X(DUCKDB, duckdb_je_malloc_default, "duckdb_je_malloc_default")                                \
    X(DUCKDB, duckdb_je_realloc, "duckdb_je_realloc")                                              \
    X(DUCKDB, duckdb_je_free_default, "duckdb_je_free_default")                                    \
    X(POLARS, _rjem_malloc, "_rjem_malloc")                                                        \
    X(POLARS, _rjem_calloc, "_rjem_calloc")                                                        \
    X(POLARS, _rjem_mallocx, "_rjem_mallocx")                                                      \
    X(POLARS, _rjem_realloc, "_rjem_realloc")                                                      \
    X(POLARS, _rjem_rallocx, "_rjem_rallocx")                                                      \
    X(POLARS, _rjem_sdallocx, "_rjem_sdallocx")                                                    \
    X(FFI, ffi_call, "ffi_call")                                                                   \
    X(TORCH, torch_report, "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE")

#define NBP_ALLOCATOR_INDEX(family, name, symbol) NBP_AT_##name,
enum {
    NBP_ALLOCATOR_FUNCTIONS(NBP_ALLOCATOR_INDEX) NBP_ALLOCATOR_FUNCTION_COUNT
};

typedef enum {
    NBP_FAMILY_MALLOC,
    NBP_FAMILY_MMAP,
    NBP_FAMILY_ARROW,
    NBP_FAMILY_ARROW_JEMALLOC,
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
extern __attribute__((visibility("hidden"))) nbp_allocator_function nbp_allocator_functions[];

static inline void *nbp_allocator_original(size_t index) {
    return atomic_load_explicit(&nbp_allocator_functions[index].original, memory_order_acquire);
}

/* They give the size of a block from before the profile. Each is NULL unless it was found. */
typedef size_t nbp_usable_size_function(void *block);
typedef struct {
    _Atomic(nbp_usable_size_function *) system, arrow, duckdb;
} nbp_usable_size_functions;

extern __attribute__((visibility("hidden"))) nbp_usable_size_functions nbp_usable_sizes;

#endif
