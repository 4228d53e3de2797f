#include "tracer/memory/allocators.h"

#include "tracer/hooks/imports.h"
#include "tracer/memory/reserve.h"
#include "tracer/memory/tracker.h"

#include <stdarg.h>
#include <sys/mman.h>

#define ORIGINAL(name) ((__typeof__(&hook_##name))nbp_allocator_original(NBP_AT_##name))

nbp_usable_size_functions nbp_usable_sizes;

static inline size_t size_by(nbp_usable_size_function *usable_size, void *block) {
    return block && usable_size ? usable_size(block) : 0;
}

static inline void *allocated(void *block, size_t size_bytes) {
    nbp_reserve_release_if_failed(block, size_bytes);
    if (nbp_picks(size_bytes)) {
        nbp_track(block, size_bytes);
    }
    return block;
}

static inline void freeing(void *block, size_t size_bytes) {
    if (size_bytes >= NBP_LARGE_BLOCK_BYTES || nbp_may_be_tracked(block)) {
        nbp_untrack(block, size_bytes);
    }
}

static void *hook_malloc(size_t size_bytes) {
    return allocated(ORIGINAL(malloc)(size_bytes), size_bytes);
}

static void *hook_calloc(size_t count, size_t item_bytes) {
    return allocated(ORIGINAL(calloc)(count, item_bytes), count * item_bytes);
}

static void *hook_realloc(void *old, size_t size_bytes) {
    if (!size_bytes) { /* which frees it */
        freeing(old, size_by(nbp_usable_sizes.system, old));
        return ORIGINAL(realloc)(old, 0);
    }
    nbp_resize resize = nbp_resize_begin(old, size_by(nbp_usable_sizes.system, old));
    void *block = ORIGINAL(realloc)(old, size_bytes);
    nbp_reserve_release_if_failed(block, size_bytes);
    nbp_resize_end(&resize, block, size_bytes);
    return block;
}

static void *hook_reallocarray(void *old, size_t count, size_t item_bytes) {
    size_t size_bytes;
    return __builtin_mul_overflow(count, item_bytes, &size_bytes)
               ? ORIGINAL(reallocarray)(old, count, item_bytes)
               : hook_realloc(old, size_bytes);
}

static int hook_posix_memalign(void **block, size_t alignment, size_t size_bytes) {
    int status = ORIGINAL(posix_memalign)(block, alignment, size_bytes);
    allocated(status ? NULL : *block, size_bytes);
    return status;
}

static void *hook_aligned_alloc(size_t alignment, size_t size_bytes) {
    return allocated(ORIGINAL(aligned_alloc)(alignment, size_bytes), size_bytes);
}

static void *hook_memalign(size_t alignment, size_t size_bytes) {
    return allocated(ORIGINAL(memalign)(alignment, size_bytes), size_bytes);
}

static void *hook_valloc(size_t size_bytes) {
    return allocated(ORIGINAL(valloc)(size_bytes), size_bytes);
}

static void hook_free(void *block) {
    freeing(block, size_by(nbp_usable_sizes.system, block));
    ORIGINAL(free)(block);
}

/* Files, stacks and reserved address space are not memory in use. */
static void *hook_mmap(void *wanted, size_t size_bytes, int protection, int flags, int file,
                       off_t offset) {
    void *address = ORIGINAL(mmap)(wanted, size_bytes, protection, flags, file, offset);
    if (address != MAP_FAILED && flags & MAP_ANONYMOUS && protection != PROT_NONE &&
        !(flags & (MAP_NORESERVE | MAP_STACK | MAP_GROWSDOWN))) {
        nbp_track_mapping(address, size_bytes, (nbp_unmapped){0});
    } else if (address != MAP_FAILED && flags & MAP_FIXED) {
        nbp_untrack_mapping(address, size_bytes);
    } else if (address != MAP_FAILED) {
        nbp_forget_earlier_mapping(address, size_bytes);
    }
    return address;
}

#define hook_mmap64 hook_mmap

static void *hook_mremap(void *old, size_t old_bytes, size_t size_bytes, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *wanted = flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL;
    va_end(rest);
    nbp_unmapped gone = nbp_untrack_mapping(old, old_bytes);
    void *address = ORIGINAL(mremap)(old, old_bytes, size_bytes, flags, wanted);
    if (gone.tracked_bytes || gone.earlier_bytes) {
        bool has_failed = address == MAP_FAILED;
        nbp_track_mapping(has_failed ? old : address, has_failed ? old_bytes : size_bytes, gone);
    }
    return address;
}

static int hook_munmap(void *address, size_t size_bytes) {
    nbp_untrack_mapping(address, size_bytes);
    return ORIGINAL(munmap)(address, size_bytes);
}

static void *hook_arrow_mi_malloc_aligned(size_t size_bytes, size_t alignment) {
    return allocated(ORIGINAL(arrow_mi_malloc_aligned)(size_bytes, alignment), size_bytes);
}

static void *hook_arrow_mi_realloc_aligned(void *old, size_t size_bytes, size_t alignment) {
    nbp_resize resize = nbp_resize_begin(old, size_by(nbp_usable_sizes.arrow, old));
    void *block = ORIGINAL(arrow_mi_realloc_aligned)(old, size_bytes, alignment);
    nbp_resize_end(&resize, block, size_bytes);
    return block;
}

static void hook_arrow_mi_free(void *block) {
    freeing(block, size_by(nbp_usable_sizes.arrow, block));
    ORIGINAL(arrow_mi_free)(block);
}

/* Arrow's other pool. On x86-64, the first argument is the place for the resulting arrow::Status,
 * which holds NULL after a success. */
static void **hook_arrow_je_allocate(void **status, size_t size_bytes, size_t alignment,
                                     void **block) {
    ORIGINAL(arrow_je_allocate)(status, size_bytes, alignment, block);
    allocated(*status ? NULL : *block, size_bytes);
    return status;
}

/* From or to a size of 0, it calls one of the other two. */
static void **hook_arrow_je_resize(void **status, size_t old_bytes, size_t size_bytes,
                                   size_t alignment, void **block) {
    nbp_resize resize = nbp_resize_begin(*block, old_bytes);
    bool was_muted = nbp_mute();
    ORIGINAL(arrow_je_resize)(status, old_bytes, size_bytes, alignment, block);
    nbp_unmute(was_muted);
    nbp_resize_end(&resize, *status ? NULL : *block, size_bytes);
    return status;
}

static void hook_arrow_je_free(void *block, size_t size_bytes, size_t alignment) {
    freeing(block, size_bytes);
    ORIGINAL(arrow_je_free)(block, size_bytes, alignment);
}

/* jemalloc frees small blocks on a quick path that no hook sees, so those are not tracked. */
static void *hook_duckdb_je_malloc_default(size_t size_bytes) {
    void *block = ORIGINAL(duckdb_je_malloc_default)(size_bytes);
    return size_bytes < NBP_LARGE_BLOCK_BYTES ? block : allocated(block, size_bytes);
}

static void *hook_duckdb_je_realloc(void *old, size_t size_bytes) {
    size_t old_bytes = size_by(nbp_usable_sizes.duckdb, old);
    if (size_bytes < NBP_LARGE_BLOCK_BYTES) {
        freeing(old, old_bytes);
        return ORIGINAL(duckdb_je_realloc)(old, size_bytes);
    }
    nbp_resize resize = nbp_resize_begin(old, old_bytes);
    void *block = ORIGINAL(duckdb_je_realloc)(old, size_bytes);
    nbp_resize_end(&resize, block, size_bytes);
    return block;
}

static void hook_duckdb_je_free_default(void *block) {
    freeing(block, size_by(nbp_usable_sizes.duckdb, block));
    ORIGINAL(duckdb_je_free_default)(block);
}

static void *hook__rjem_malloc(size_t size_bytes) {
    return allocated(ORIGINAL(_rjem_malloc)(size_bytes), size_bytes);
}

static void *hook__rjem_calloc(size_t count, size_t item_bytes) {
    return allocated(ORIGINAL(_rjem_calloc)(count, item_bytes), count * item_bytes);
}

static void *hook__rjem_mallocx(size_t size_bytes, int flags) {
    return allocated(ORIGINAL(_rjem_mallocx)(size_bytes, flags), size_bytes);
}

static void *hook__rjem_realloc(void *old, size_t size_bytes) {
    nbp_resize resize = nbp_resize_begin(old, 0);
    void *block = ORIGINAL(_rjem_realloc)(old, size_bytes);
    nbp_resize_end(&resize, block, size_bytes);
    return block;
}

static void *hook__rjem_rallocx(void *old, size_t size_bytes, int flags) {
    nbp_resize resize = nbp_resize_begin(old, 0);
    void *block = ORIGINAL(_rjem_rallocx)(old, size_bytes, flags);
    nbp_resize_end(&resize, block, size_bytes);
    return block;
}

static void hook__rjem_sdallocx(void *block, size_t size_bytes, int flags) {
    freeing(block, size_bytes);
    ORIGINAL(_rjem_sdallocx)(block, size_bytes, flags);
}

/* ctypes calls a function by its address, and so through no import. */
static void hook_ffi_call(void *signature, void *function, void *result, void **arguments) {
    for (size_t at = 0; at <= NBP_AT_munmap; at++) {
        if (function && function == nbp_allocator_original(at)) {
            function = nbp_allocator_functions[at].hook;
        }
    }
    ORIGINAL(ffi_call)(signature, function, result, arguments);
}

typedef struct {
    int8_t type, index; /* type 0 is the CPU, whose blocks come from malloc */
} torch_device;

/* torch's caching allocators report each block that they hand out, and with a negative size, each
 * that they take back. */
static void hook_torch_report(void *block, int64_t size_bytes, size_t allocated_bytes,
                              size_t reserved_bytes, torch_device device) {
    if (device.type && size_bytes > 0) {
        nbp_track_on_device((uintptr_t)block, (size_t)size_bytes);
    } else if (device.type) {
        nbp_untrack_on_device((uintptr_t)block);
    }
    ORIGINAL(torch_report)(block, size_bytes, allocated_bytes, reserved_bytes, device);
}

_Static_assert((int)NBP_ALLOCATOR_FUNCTION_COUNT <= NBP_MOST_SLOT_NAMES,
               "imports.h has room for all");

#define SYMBOL(family, name, symbol) symbol,
#define FUNCTION(of, name, symbol) {.family = NBP_FAMILY_##of, .hook = (void *)hook_##name},
/* NOLINTNEXTLINE(bugprone-suspicious-missing-comma): some symbols are joined from two parts. */
const char *const nbp_allocator_names[] = {NBP_ALLOCATOR_FUNCTIONS(SYMBOL) NULL};
nbp_allocator_function nbp_allocator_functions[] = {NBP_ALLOCATOR_FUNCTIONS(FUNCTION)};
