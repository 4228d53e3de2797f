#include "tracer/hooks/imports.h"

#include <dlfcn.h>
#include <string.h>

#if defined(__x86_64__)
enum {
    CALL_SLOT = R_X86_64_JUMP_SLOT,
    ADDRESS_SLOT = R_X86_64_GLOB_DAT
};
#elif defined(__aarch64__)
enum {
    CALL_SLOT = R_AARCH64_JUMP_SLOT,
    ADDRESS_SLOT = R_AARCH64_GLOB_DAT
};
#else
/* No slot is found, so a vendor that loads during a profile gets a note instead. */
enum {
    CALL_SLOT = -1,
    ADDRESS_SLOT = -1
};
#endif

static uintptr_t number(const struct link_map *map, int64_t tag) {
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag) {
            return entry->d_un.d_val;
        }
    }
    return 0;
}

/* glibc rewrites these entries as addresses, unless the section is read-only; musl never does. */
static const void *address(const struct link_map *map, int64_t tag) {
    uintptr_t value = number(map, tag);
    return (const void *)(value && value < map->l_addr ? map->l_addr + value : value);
}

/* Imports stand before the symbols in the hash table, which spares reading the many exports. */
static uint32_t find_symbol(const struct link_map *map, const char *name) {
    const ElfW(Sym) *symbols = address(map, DT_SYMTAB);
    const char *strings = address(map, DT_STRTAB);
    const uint32_t *gnu_hash = address(map, DT_GNU_HASH), *hash = address(map, DT_HASH);
    uint32_t count = gnu_hash ? gnu_hash[1] : hash ? hash[1] : 0;
    for (uint32_t at = 1; symbols && strings && at < count; at++) {
        if (symbols[at].st_shndx == SHN_UNDEF && strcmp(strings + symbols[at].st_name, name) == 0) {
            return at;
        }
    }
    return 0;
}

bool nbp_library_imports(const nbp_library *library, const char *name) {
    return find_symbol(library->map, name);
}

static void **find_slot(const struct link_map *map, int64_t table_tag, int64_t size_tag,
                        size_t first, uint32_t symbol) {
    const Elf64_Rela *table = address(map, table_tag);
    size_t count = table ? number(map, size_tag) / sizeof *table : 0;
    for (size_t at = first; at < count; at++) {
        int64_t type = ELF64_R_TYPE(table[at].r_info);
        if (ELF64_R_SYM(table[at].r_info) == symbol &&
            (type == CALL_SLOT || type == ADDRESS_SLOT)) {
            return (void **)(map->l_addr + table[at].r_offset);
        }
    }
    return NULL;
}

static void **import_slot(const nbp_library *library, const char *name) {
    const struct link_map *map = library->map;
    uint32_t symbol = find_symbol(map, name);
    if (!symbol) {
        return NULL;
    }
    void **slot = find_slot(map, DT_JMPREL, DT_PLTRELSZ, 0, symbol);
    return slot ? slot : find_slot(map, DT_RELA, DT_RELASZ, number(map, DT_RELACOUNT), symbol);
}

/* The function that a call through `slot` reaches, even if the loader has yet to bind it. */
static void *target(const nbp_library *library, void *const *slot, const char *name) {
    if (!nbp_library_contains(library, *slot)) {
        return *slot;
    }
    void *global = dlsym(RTLD_DEFAULT, name);
    return global ? global : dlsym(library->handle, name);
}

static void find_imports(const nbp_library *library, void *context) {
    nbp_redirects *redirects = context;
    const char *path = nbp_names_keep(&redirects->paths, library->path);
    if (!path || nbp_library_contains(library, (void *)find_imports) ||
        (redirects->only_in && !nbp_library_contains(library, redirects->only_in))) {
        return;
    }
    /* It may have been unloaded, rebuilt and loaded again: keep only the rows that are in force. */
    for (size_t at = redirects->imports.count; at-- > 0;) {
        nbp_import *row = &redirects->imports.items[at];
        if (row->path == path &&
            !(nbp_library_contains(library, row->slot) && *row->slot == row->hook)) {
            *row = redirects->imports.items[--redirects->imports.count];
        }
    }
    for (size_t at = 0; redirects->names[at]; at++) {
        void **slot = import_slot(library, redirects->names[at]);
        void *reached = slot ? target(library, slot, redirects->names[at]) : NULL;
        void *hook = reached ? redirects->choose(at, reached) : NULL;
        nbp_import *row = hook && hook != reached ? nbp_array_push(&redirects->imports) : NULL;
        if (row) {
            *row = (nbp_import){path, library->map->l_addr, slot, hook, NULL};
        }
    }
}

/* Both skip a row that is of an earlier load of the file. */
static void redirect(const nbp_library *library, void *context) {
    nbp_import *row = context;
    if (library->map->l_addr == row->base && *row->slot != row->hook) {
        row->earlier = *row->slot;
        nbp_libraries_patch(row->slot, &row->hook, 1);
    }
}

static void restore(const nbp_library *library, void *context) {
    nbp_import *row = context;
    if (library->map->l_addr == row->base && *row->slot == row->hook) {
        nbp_libraries_patch(row->slot, &row->earlier, 1);
    }
}

bool nbp_redirects_set(nbp_redirects *redirects, bool is_on) {
    if (redirects->is_on == is_on && !(is_on && nbp_libraries_changed(&redirects->cursor))) {
        return false;
    }
    redirects->is_on = is_on;
    nbp_libraries_visit(&redirects->cursor, find_imports, redirects);
    for (size_t at = 0; at < redirects->imports.count; at++) {
        nbp_import *row = &redirects->imports.items[at];
        nbp_library_visit(row->path, is_on ? redirect : restore, row);
    }
    return true;
}
