#include "tracer/hooks/libraries.h"

#include "base/array.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    nbp_library_cursor *cursor;
    NBP_ARRAY(char *) paths;
} listing;

/* dlopen must not be called from here, so this only gathers paths. */
static int list_unseen(struct dl_phdr_info *info, size_t size_bytes, void *context) {
    (void)size_bytes;
    listing *list = context;
    nbp_library_cursor *cursor = list->cursor;
    if (cursor) {
        if (cursor->unloads != info->dlpi_subs) {
            nbp_map_free(&cursor->seen);
        }
        cursor->loads = info->dlpi_adds;
        cursor->unloads = info->dlpi_subs;
        if (nbp_map_get(&cursor->seen, (uintptr_t)info->dlpi_phdr)) {
            return 0;
        }
        nbp_map_put(&cursor->seen, (uintptr_t)info->dlpi_phdr, 1);
    }
    char **path = nbp_array_push(&list->paths);
    if (path) {
        *path = strdup(info->dlpi_name);
    }
    return 0;
}

static void *open_loaded(const char *path) {
    return dlopen(*path ? path : NULL, RTLD_LAZY | RTLD_NOLOAD);
}

void nbp_library_visit(const char *path, nbp_library_visitor *visit, void *context) {
    /* Opening it also waits for a thread that is still relocating it. */
    nbp_library library = {.path = path, .handle = open_loaded(path)};
    if (library.handle) {
        if (dlinfo(library.handle, RTLD_DI_LINKMAP, &library.map) == 0) {
            visit(&library, context);
        }
        dlclose(library.handle);
    }
    dlerror(); /* Our misses must not look like the program's. */
}

void nbp_libraries_visit(nbp_library_cursor *cursor, nbp_library_visitor *visit, void *context) {
    if (cursor && !nbp_libraries_changed(cursor)) {
        return;
    }
    listing list = {.cursor = cursor};
    dl_iterate_phdr(list_unseen, &list);
    for (size_t at = 0; at < list.paths.count; at++) {
        if (list.paths.items[at]) {
            nbp_library_visit(list.paths.items[at], visit, context);
        }
        free(list.paths.items[at]);
    }
    nbp_array_free(&list.paths);
}

static int compare_counts(struct dl_phdr_info *info, size_t size_bytes, void *context) {
    (void)size_bytes;
    const nbp_library_cursor *cursor = context;
    return cursor->loads == info->dlpi_adds && cursor->unloads == info->dlpi_subs ? -1 : 1;
}

bool nbp_libraries_changed(const nbp_library_cursor *cursor) {
    return dl_iterate_phdr(compare_counts, (void *)cursor) > 0;
}

/* What the loader knows of an address. */
typedef struct {
    uintptr_t address, page_mask;
    uintptr_t library_base;
    int protection;
} place;

static int locate(struct dl_phdr_info *info, size_t size_bytes, void *context) {
    (void)size_bytes;
    place *wanted = context;
    const ElfW(Phdr) *segment = NULL;
    bool sealed = false;
    for (size_t at = 0; at < info->dlpi_phnum; at++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[at];
        uintptr_t start = info->dlpi_addr + header->p_vaddr, end = start + header->p_memsz;
        if (header->p_type == PT_LOAD && start <= wanted->address && wanted->address < end) {
            segment = header;
        }
        /* The loader rounds both ends of this range down to a page. */
        sealed |= header->p_type == PT_GNU_RELRO &&
                  (start & wanted->page_mask) <= wanted->address &&
                  wanted->address < (end & wanted->page_mask);
    }
    if (segment) {
        wanted->library_base = info->dlpi_addr;
        wanted->protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
                             (segment->p_flags & PF_W && !sealed ? PROT_WRITE : 0);
    }
    return segment != NULL;
}

bool nbp_library_contains(const nbp_library *library, const void *address) {
    place found = {.address = (uintptr_t)address};
    return dl_iterate_phdr(locate, &found) && found.library_base == library->map->l_addr;
}

bool nbp_library_is_named(const nbp_library *library, const char *prefix) {
    const char *slash = strrchr(library->path, '/');
    return strncmp(slash ? slash + 1 : library->path, prefix, strlen(prefix)) == 0;
}

void *nbp_library_symbol(const nbp_library *library, const char *name) {
    void *symbol = dlsym(library->handle, name);
    return symbol && nbp_library_contains(library, symbol) ? symbol : NULL;
}

void *nbp_library_keep(const nbp_library *library) {
    return open_loaded(library->path);
}

bool nbp_libraries_patch(void **slots, void *const *values, size_t count) {
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t at = 0; at < count;) {
        /* Memory outside every library is the heap's, and so writable. */
        place found = {.address = (uintptr_t)&slots[at],
                       .page_mask = ~(uintptr_t)(page_bytes - 1),
                       .protection = PROT_WRITE};
        dl_iterate_phdr(locate, &found);
        char *page = (char *)(found.address & found.page_mask);
        bool read_only = !(found.protection & PROT_WRITE);
        if (read_only && mprotect(page, page_bytes, found.protection | PROT_WRITE) != 0) {
            return false;
        }
        for (; at < count && (char *)&slots[at] < page + page_bytes; at++) {
            if (values[at]) {
                __atomic_store_n(&slots[at], values[at], __ATOMIC_RELEASE);
            }
        }
        if (read_only) {
            mprotect(page, page_bytes, found.protection);
        }
    }
    return true;
}

typedef struct {
    uintptr_t library_base;
    void *const *from, *const *to;
    size_t count;
} replacement;

static void replace_between(const replacement *wanted, uintptr_t start, uintptr_t end) {
    for (void **slot = (void **)((start + sizeof *slot - 1) & -sizeof *slot);
         (uintptr_t)(slot + 1) <= end; slot++) {
        void *value = __atomic_load_n(slot, __ATOMIC_RELAXED);
        for (size_t at = 0; value && at < wanted->count; at++) {
            if (value == wanted->from[at]) {
                __atomic_compare_exchange_n(slot, &value, wanted->to[at], false, __ATOMIC_RELEASE,
                                            __ATOMIC_RELAXED);
                break;
            }
        }
    }
}

static int replace_in_library(struct dl_phdr_info *info, size_t size_bytes, void *context) {
    (void)size_bytes;
    const replacement *wanted = context;
    if (info->dlpi_addr != wanted->library_base) {
        return 0;
    }
    const ElfW(Phdr) *first = info->dlpi_phdr, *last = first + info->dlpi_phnum;
    /* What the loader makes read-only stands at the start of a writable segment. */
    uintptr_t sealed_start = 0, sealed_end = 0;
    for (const ElfW(Phdr) *header = first; header < last; header++) {
        if (header->p_type == PT_GNU_RELRO) {
            sealed_start = header->p_vaddr;
            sealed_end = sealed_start + header->p_memsz;
        }
    }
    for (const ElfW(Phdr) *header = first; header < last; header++) {
        uintptr_t start = header->p_vaddr, end = start + header->p_memsz;
        if (header->p_type == PT_LOAD && header->p_flags & PF_W) {
            start = start < sealed_end && sealed_start < end ? sealed_end : start;
            replace_between(wanted, info->dlpi_addr + start, info->dlpi_addr + end);
        }
    }
    return 1;
}

void nbp_library_replace_pointers(const nbp_library *library, void *const *from, void *const *to,
                                  size_t count) {
    dl_iterate_phdr(replace_in_library, &(replacement){library->map->l_addr, from, to, count});
}
