#include "tracer/memory/known_allocators.h"

#include "tracer/hooks/symbols.h"
#include "tracer/memory/allocators.h"

#include <dlfcn.h>
#include <string.h>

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
    if (nbp_allocator_original(NBP_AT_malloc)) {
        return;
    }
    for (size_t at = 0; at <= NBP_AT_munmap; at++) {
        nbp_allocator_functions[at].original = definition_of(nbp_allocator_names[at]);
    }
    void *usable_size = definition_of("malloc_usable_size");
    if (are_in_one_library(usable_size, nbp_allocator_original(NBP_AT_malloc))) {
        nbp_usable_sizes.system = (nbp_usable_size_function *)usable_size;
    }
}

/* Only the first library to define a family gets its hooks. Returns whether this is the one. */
static bool take_up(const nbp_library *library, size_t first, size_t last) {
    void *found[NBP_ALLOCATOR_FUNCTION_COUNT];
    for (size_t at = first; at <= last; at++) {
        found[at] = nbp_library_symbol(library, nbp_allocator_names[at]);
        if (!found[at] || (nbp_allocator_original(at) && nbp_allocator_original(at) != found[at])) {
            return false;
        }
    }
    if (!nbp_allocator_original(first)) {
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
        FIRST = NBP_AT__rjem_malloc,
        COUNT = NBP_AT__rjem_sdallocx - FIRST + 1
    };
    static nbp_slot slots[COUNT];
    if (!nbp_allocator_original(FIRST)) {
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
    return nbp_library_contains(library, nbp_allocator_original(FIRST))
               ? (nbp_library_allocator){.has_allocator = true, .slots = slots, .slot_count = COUNT}
               : (nbp_library_allocator){.has_allocator = true, .unknown = "polars"};
}

static bool take_up_duckdb(const nbp_library *library) {
    if (!is_known_jemalloc(nbp_library_symbol(library, "duckdb_je_mallctl")) ||
        !take_up(library, NBP_AT_duckdb_je_malloc_default, NBP_AT_duckdb_je_free_default)) {
        return false;
    }
    nbp_usable_sizes.duckdb =
        (nbp_usable_size_function *)nbp_library_symbol(library, "duckdb_je_malloc_usable_size");
    return true;
}

/* mimalloc is its usual pool. jemalloc's is there on request, and was the usual one before 18. */
static bool take_up_arrow(const nbp_library *library) {
#ifdef __x86_64__
    take_up(library, NBP_AT_arrow_je_allocate, NBP_AT_arrow_je_free);
#endif
    bool is_first = !nbp_allocator_original(NBP_AT_arrow_mi_free);
    if (!take_up(library, NBP_AT_arrow_mi_malloc_aligned, NBP_AT_arrow_mi_free)) {
        return false;
    }
    if (is_first) {
        nbp_private_function usable_size = {.name = "mi_usable_size"};
        nbp_library_find_private(library, &usable_size, 1);
        nbp_usable_sizes.arrow = (nbp_usable_size_function *)usable_size.address;
    }
    return true;
}

nbp_library_allocator nbp_allocators_meet(const nbp_library *library) {
    if (nbp_library_is_named(library, "libarrow.so")) {
        return (nbp_library_allocator){.has_allocator = true,
                                       .unknown = take_up_arrow(library) ? NULL : "Arrow"};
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
        bool is_known = take_up(library, NBP_AT_torch_report, NBP_AT_torch_report);
        return (nbp_library_allocator){.unknown = is_known ? NULL : "torch's devices"};
    }
    if (nbp_library_is_named(library, "libffi.so")) {
        take_up(library, NBP_AT_ffi_call, NBP_AT_ffi_call);
    }
    return (nbp_library_allocator){0};
}
