#include "tracer/hooks/imports.h"

#include <dlfcn.h>
#include <string.h>

#if defined(__x86_64__)
enum {
    CALL_SLOT = R_X86_64_JUMP_SLOT,
    ADDRESS_SLOT = R_X86_64_GLOB_DAT,
    VARIABLE_SLOT = R_X86_64_64
};
#elif defined(__aarch64__)
enum {
    CALL_SLOT = R_AARCH64_JUMP_SLOT,
    ADDRESS_SLOT = R_AARCH64_GLOB_DAT,
    VARIABLE_SLOT = R_AARCH64_ABS64
};
#else
/* No slot is found, so a vendor that loads during a profile gets a note instead. */
enum {
    CALL_SLOT = -1,
    ADDRESS_SLOT = -1,
    VARIABLE_SLOT = -1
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

/* Among the symbols that have an address in the library, by its GNU hash table. */
static uint32_t find_hashed_symbol(const uint32_t *table, const ElfW(Sym) * symbols,
                                   const char *strings, const char *name) {
    uint32_t hash = 5381, bucket_count = table[0], first = table[1];
    for (const char *at = name; *at; at++) {
        hash = hash * 33 + (unsigned char)*at;
    }
    const uint32_t *buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
    const uint32_t *hashes = buckets + bucket_count;
    uint32_t at = bucket_count ? buckets[hash % bucket_count] : 0;
    for (; at && at >= first; at = hashes[at - first] & 1 ? 0 : at + 1) {
        if ((hashes[at - first] | 1) == (hash | 1) &&
            !strcmp(strings + symbols[at].st_name, name)) {
            return at;
        }
    }
    return 0;
}

/* The symbols that stand for some names. A name has several where it is used in several versions.
 */
typedef struct {
    struct {
        uint32_t symbol;
        size_t index;
    } found[2 * NBP_MOST_SLOT_NAMES];
    size_t count;
    bool may_have[4096]; /* by the symbol's low bits, to pass over most relocations at once */
} symbol_set;

static void add_symbol(symbol_set *set, uint32_t symbol, size_t index) {
    if (symbol && set->count < NBP_COUNT(set->found)) {
        set->found[set->count].symbol = symbol;
        set->found[set->count++].index = index;
        set->may_have[symbol % NBP_COUNT(set->may_have)] = true;
    }
}

static void find_symbols(const struct link_map *map, const char *const *names, symbol_set *set) {
    const ElfW(Sym) *symbols = address(map, DT_SYMTAB);
    const char *strings = address(map, DT_STRTAB);
    const uint32_t *gnu_hash = address(map, DT_GNU_HASH), *hash = address(map, DT_HASH);
    uint32_t count = gnu_hash ? gnu_hash[1] : hash ? hash[1] : 0;
    bool starts_a_name[UINT8_MAX + 1] = {0};
    for (size_t index = 0; symbols && strings && names[index]; index++) {
        starts_a_name[(uint8_t)names[index][0]] = true;
        add_symbol(set, gnu_hash ? find_hashed_symbol(gnu_hash, symbols, strings, names[index]) : 0,
                   index);
    }
    for (uint32_t at = 1; symbols && strings && at < count; at++) {
        const char *name = strings + symbols[at].st_name;
        for (size_t index = 0; starts_a_name[(uint8_t)*name] && names[index]; index++) {
            if (*name == *names[index] && strcmp(name, names[index]) == 0) {
                add_symbol(set, at, index);
            }
        }
    }
}

void nbp_library_visit_slots(const nbp_library *library, const char *const *names,
                             void (*visit)(nbp_slot slot, void *context), void *context) {
    const struct link_map *map = library->map;
    const ElfW(Sym) *symbols = address(map, DT_SYMTAB);
    symbol_set set = {0};
    find_symbols(map, names, &set);
    const int64_t tags[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    for (size_t part = 0; set.count && part < NBP_COUNT(tags); part++) {
        const Elf64_Rela *table = address(map, tags[part][0]);
        size_t count = table ? number(map, tags[part][1]) / sizeof *table : 0;
        for (size_t at = part ? number(map, DT_RELACOUNT) : 0; at < count; at++) {
            uint32_t symbol = ELF64_R_SYM(table[at].r_info);
            int64_t type = ELF64_R_TYPE(table[at].r_info);
            bool is_slot = set.may_have[symbol % NBP_COUNT(set.may_have)] && !table[at].r_addend &&
                           table[at].r_offset % sizeof(void *) == 0 &&
                           (type == CALL_SLOT || type == ADDRESS_SLOT || type == VARIABLE_SLOT);
            for (size_t each = 0; is_slot && each < set.count; each++) {
                if (set.found[each].symbol == symbol) {
                    visit((nbp_slot){(void **)(map->l_addr + table[at].r_offset),
                                     set.found[each].index,
                                     type == CALL_SLOT && symbols[symbol].st_shndx == SHN_UNDEF,
                                     type == VARIABLE_SLOT},
                          context);
                }
            }
        }
    }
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
