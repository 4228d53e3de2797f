#include "tracer/memory/allocators.h"

#include "tracer/hooks/symbols.h"
#include "tracer/memory/tracker.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>

/* c10::reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, c10::Device) */
#define TORCH_REPORT "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

/* X(family, name), whose hook is hook_<name>. */
#define FUNCTIONS(X)                                                                               \
    X(MALLOC, malloc)                                                                              \
    X(MALLOC, calloc)                                                                              \
    X(MALLOC, realloc)                                                                             \
    X(MALLOC, reallocarray)                                                                        \
    X(MALLOC, posix_memalign)                                                                      \
    X(MALLOC, aligned_alloc)                                                                       \
    X(MALLOC, memalign)                                                                            \
    X(MALLOC, valloc)                                                                              \
    X(MALLOC, free)                                                                                \
    X(MMAP, mmap)                                                                                  \
    X(MMAP, mmap64)                                                                                \
    X(MMAP, mremap)                                                                                \
    X(MMAP, munmap)                                                                                \
    X(ARROW, arrow_mi_malloc_aligned)                                                              \
    X(ARROW, arrow_mi_realloc_aligned)                                                             \
    X(ARROW, arrow_mi_free)                                                                        \
    X(DUCKDB, duckdb_je_malloc_default)                                                            \
    X(DUCKDB, duckdb_je_realloc)                                                                   \
    X(DUCKDB, duckdb_je_free_default)                                                              \
    X(POLARS, _rjem_malloc)                                                                        \
    X(POLARS, _rjem_calloc)                                                                        \
    X(POLARS, _rjem_mallocx)                                                                       \
    X(POLARS, _rjem_realloc)                                                                       \
    X(POLARS, _rjem_rallocx)                                                                       \
    X(POLARS, _rjem_sdallocx)                                                                      \
    X(FFI, ffi_call)

#define INDEX(family, name) AT_##name,
enum {
    FUNCTIONS(INDEX) AT_torch_report,
    FUNCTION_COUNT
};

static inline void *original_at(size_t index) {
    return atomic_load_explicit(&nbp_allocator_functions[index].original, memory_order_acquire);
}

#define ORIGINAL(name) ((__typeof__(&hook_##name))original_at(AT_##name))

typedef size_t usable_size_function(void *block);
static _Atomic(usable_size_function *) system_usable_size, duckdb_usable_size;

static inline size_t size_by(usable_size_function *usable_size, void *block) {
    return block && usable_size ? usable_size(block) : 0;
}

static inline void *allocated(void *block, size_t size_bytes) {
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
        freeing(old, size_by(system_usable_size, old));
        return ORIGINAL(realloc)(old, 0);
    }
    nbp_resize resize = nbp_resize_begin(old, size_by(system_usable_size, old));
    void *block = ORIGINAL(realloc)(old, size_bytes);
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
    freeing(block, size_by(system_usable_size, block));
    ORIGINAL(free)(block);
}

/* Files, stacks and reserved address space are not memory in use. */
static void *hook_mmap(void *wanted, size_t size_bytes, int protection, int flags, int file,
                       off_t offset) {
    void *address = ORIGINAL(mmap)(wanted, size_bytes, protection, flags, file, offset);
    if (address != MAP_FAILED && flags & MAP_ANONYMOUS && protection != PROT_NONE &&
        !(flags & (MAP_NORESERVE | MAP_STACK | MAP_GROWSDOWN))) {
        nbp_track_mapping(address, size_bytes, 0);
    } else if (address != MAP_FAILED && flags & MAP_FIXED) {
        nbp_untrack_mapping(address, size_bytes);
    }
    return address;
}

#define hook_mmap64 hook_mmap

static void *hook_mremap(void *old, size_t old_bytes, size_t size_bytes, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *wanted = flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL;
    va_end(rest);
    int64_t tracked_bytes = nbp_untrack_mapping(old, old_bytes);
    void *address = ORIGINAL(mremap)(old, old_bytes, size_bytes, flags, wanted);
    if (tracked_bytes) {
        bool has_failed = address == MAP_FAILED;
        nbp_track_mapping(has_failed ? old : address, has_failed ? old_bytes : size_bytes,
                          tracked_bytes);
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
    nbp_resize resize = nbp_resize_begin(old, 0);
    void *block = ORIGINAL(arrow_mi_realloc_aligned)(old, size_bytes, alignment);
    nbp_resize_end(&resize, block, size_bytes);
    return block;
}

static void hook_arrow_mi_free(void *block) {
    freeing(block, 0);
    ORIGINAL(arrow_mi_free)(block);
}

/* jemalloc frees small blocks on a quick path that no hook sees, so those are not tracked. */
static void *hook_duckdb_je_malloc_default(size_t size_bytes) {
    void *block = ORIGINAL(duckdb_je_malloc_default)(size_bytes);
    return size_bytes < NBP_LARGE_BLOCK_BYTES ? block : allocated(block, size_bytes);
}

static void *hook_duckdb_je_realloc(void *old, size_t size_bytes) {
    size_t old_bytes = size_by(duckdb_usable_size, old);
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
    freeing(block, size_by(duckdb_usable_size, block));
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
    for (size_t at = 0; at <= AT_munmap; at++) {
        if (function && function == original_at(at)) {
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

_Static_assert((int)FUNCTION_COUNT <= NBP_MOST_SLOT_NAMES, "imports.h has room for all");

#define NAME(family, name) #name,
#define FUNCTION(of, name) {.family = NBP_FAMILY_##of, .hook = (void *)hook_##name},
const char *const nbp_allocator_names[] = {FUNCTIONS(NAME) TORCH_REPORT, NULL};
nbp_allocator_function nbp_allocator_functions[] = {FUNCTIONS(FUNCTION)
                                                        FUNCTION(TORCH, torch_report)};

typedef struct {
    const char *name;
    void *function;
} search;

static void look_in(const nbp_library *library, void *context) {
    search *wanted = context;
    if (!wanted->function && *library->path) {
        wanted->function = nbp_library_symbol(library, wanted->name);
    }
}

/* In a program that is not position-independent, such as Debian's Python, the address of malloc is
 * a stub of the program's own, which would lead back to our hook. */
static void *definition_of(const char *name) {
    search wanted = {name, dlsym(RTLD_DEFAULT, name)};
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    if (wanted.function && dladdr1(wanted.function, &info, (void **)&symbol, RTLD_DL_SYMENT) &&
        symbol && symbol->st_shndx == SHN_UNDEF) {
        wanted.function = NULL;
        nbp_libraries_visit(NULL, look_in, &wanted);
    }
    return wanted.function;
}

static bool are_in_one_library(const void *one, const void *other) {
    Dl_info first, second;
    return dladdr(one, &first) && dladdr(other, &second) && first.dli_fbase == second.dli_fbase;
}

void nbp_allocators_find_system(void) {
    if (original_at(AT_malloc)) {
        return;
    }
    for (size_t at = 0; at <= AT_munmap; at++) {
        nbp_allocator_functions[at].original = definition_of(nbp_allocator_names[at]);
    }
    void *usable_size = definition_of("malloc_usable_size");
    if (are_in_one_library(usable_size, original_at(AT_malloc))) {
        system_usable_size = (usable_size_function *)usable_size;
    }
}

/* Only the first library to define a family gets its hooks. Returns whether this is the one. */
static bool take_up(const nbp_library *library, size_t first, size_t last) {
    void *found[FUNCTION_COUNT];
    for (size_t at = first; at <= last; at++) {
        found[at] = nbp_library_symbol(library, nbp_allocator_names[at]);
        if (!found[at] || (original_at(at) && original_at(at) != found[at])) {
            return false;
        }
    }
    if (!original_at(first)) {
        nbp_library_keep(library);
    }
    for (size_t at = first; at <= last; at++) {
        nbp_allocator_functions[at].original = found[at];
    }
    return true;
}

typedef int mallctl_function(const char *name, void *value, size_t *size_bytes, void *new_value,
                             size_t new_bytes);

static bool is_known_jemalloc(void *mallctl) {
    const char *version = "";
    size_t size_bytes = sizeof version;
    return mallctl && !((mallctl_function *)mallctl)("version", &version, &size_bytes, NULL, 0) &&
           strncmp(version, "5.", 2) == 0;
}

/* polars exports none of its allocator. But Rust calls C through the global offset table, and the
 * file's symbols tell which words of that are jemalloc's. */
static nbp_library_allocator take_up_polars(const nbp_library *library) {
    enum {
        FIRST = AT__rjem_malloc,
        COUNT = AT__rjem_sdallocx - FIRST + 1
    };
    static nbp_slot slots[COUNT];
    if (!original_at(FIRST)) {
        nbp_private_function found[COUNT + 1] = {[COUNT].name = "_rjem_mallctl"};
        for (size_t at = 0; at < COUNT; at++) {
            found[at].name = nbp_allocator_names[FIRST + at];
        }
        nbp_library_find_private(library, found, NBP_COUNT(found));
        bool is_known = is_known_jemalloc(found[COUNT].address);
        for (size_t at = 0; at < COUNT; at++) {
            is_known &= found[at].slot != NULL;
        }
        is_known = is_known && nbp_library_keep(library);
        for (size_t at = 0; is_known && at < COUNT; at++) {
            slots[at] = (nbp_slot){.address = found[at].slot, .index = FIRST + at};
            nbp_allocator_functions[FIRST + at].original = found[at].address;
        }
    }
    return nbp_library_contains(library, original_at(FIRST))
               ? (nbp_library_allocator){.has_allocator = true, .slots = slots, .slot_count = COUNT}
               : (nbp_library_allocator){.has_allocator = true, .unknown = "polars"};
}

static bool take_up_duckdb(const nbp_library *library) {
    if (!is_known_jemalloc(nbp_library_symbol(library, "duckdb_je_mallctl")) ||
        !take_up(library, AT_duckdb_je_malloc_default, AT_duckdb_je_free_default)) {
        return false;
    }
    duckdb_usable_size =
        (usable_size_function *)nbp_library_symbol(library, "duckdb_je_malloc_usable_size");
    return true;
}

nbp_library_allocator nbp_allocators_meet(const nbp_library *library) {
    if (nbp_library_is_named(library, "libarrow.so")) {
        bool is_known = take_up(library, AT_arrow_mi_malloc_aligned, AT_arrow_mi_free);
        return (nbp_library_allocator){.has_allocator = true, .unknown = is_known ? NULL : "Arrow"};
    }
    if (nbp_library_is_named(library, "_duckdb.") || nbp_library_is_named(library, "duckdb.") ||
        nbp_library_is_named(library, "libduckdb.so")) {
        return (nbp_library_allocator){.has_allocator = true,
                                       .unknown = take_up_duckdb(library) ? NULL : "DuckDB"};
    }
    if (nbp_library_is_named(library, "_polars_runtime") ||
        nbp_library_is_named(library, "polars.abi3.so")) {
        return take_up_polars(library);
    }
    if (nbp_library_is_named(library, "libc10.so")) {
        bool is_known = take_up(library, AT_torch_report, AT_torch_report);
        return (nbp_library_allocator){.unknown = is_known ? NULL : "torch's devices"};
    }
    if (nbp_library_is_named(library, "libffi.so")) {
        take_up(library, AT_ffi_call, AT_ffi_call);
    }
    return (nbp_library_allocator){0};
}
