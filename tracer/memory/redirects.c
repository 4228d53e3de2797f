#include "tracer/memory/redirects.h"

#include "base/keyed.h"
#include "tracer/hooks/imports.h"
#include "tracer/hooks/load_watch.h"
#include "tracer/memory/allocators.h"
#include "tracer/memory/known_allocators.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    nbp_slot slot;
    bool is_hooked;
} hookable;

typedef struct {
    NBP_ARRAY(hookable) slots;
    nbp_library_allocator allocator;
} library_slots;

/* Finding the slots is slow, so they are kept between recordings. Under the load watch's lock. */
static struct {
    nbp_library_cursor cursor;
    NBP_ARRAY(library_slots) libraries;
    nbp_map by_base;
    void *stubs[NBP_MOST_SLOT_NAMES]; /* each name's address as the program gives it out */
    bool is_on, was_refused;
    char rival[64]; /* the first library whose malloc leads elsewhere, or "" */
} state;

static void add_slot(nbp_slot slot, void *context) {
    library_slots *own = context;
    nbp_allocator_family family = nbp_allocator_functions[slot.index].family;
    hookable *added = family == NBP_FAMILY_MMAP && own->allocator.has_allocator
                          ? NULL
                          : nbp_array_push(&own->slots);
    if (added) {
        added->slot = slot;
        /* Of the other families there may be several copies, so an unbound call could be to any. */
        added->slot.is_lazy &= family <= NBP_FAMILY_MMAP;
    }
}

static void scan(const nbp_library *library, void *context) {
    (void)context;
    /* Neither our own calls count, nor those that malloc makes to get its memory. Nor do libc's,
     * even with another malloc preloaded: it allocates on threads that are not yet set up. */
    if (nbp_library_contains(library, (void *)scan) ||
        nbp_library_contains(library, (void *)gnu_get_libc_version) ||
        nbp_library_contains(library, nbp_allocator_original(NBP_AT_malloc))) {
        return;
    }
    library_slots *own = nbp_keyed_item(&state.libraries, &state.by_base, library->map->l_addr);
    if (own) {
        own->slots.count = 0;
        own->allocator = nbp_allocators_meet(library);
        nbp_library_visit_slots(library, nbp_allocator_names, add_slot, own);
        for (size_t at = 0; at < own->allocator.slot_count; at++) {
            add_slot(own->allocator.slots[at], own);
        }
    }
}

static void forget_libraries(void) {
    for (size_t at = 0; at < state.libraries.count; at++) {
        nbp_array_free(&state.libraries.items[at].slots);
    }
    state.libraries.count = 0;
    nbp_map_clear(&state.by_base);
    nbp_map_free(&state.cursor.seen);
    state.cursor.loads = 0;
}

static bool lies_in_segment(const struct dl_phdr_info *info, const void *address, uint32_t flag) {
    for (size_t at = 0; at < info->dlpi_phnum; at++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[at];
        if (header->p_type == PT_LOAD && header->p_flags & flag &&
            (uintptr_t)address - info->dlpi_addr - header->p_vaddr < header->p_memsz) {
            return true;
        }
    }
    return false;
}

/* Whether the loader has yet to bind this call, which then leads into the library's own code. */
static bool is_unbound(const struct dl_phdr_info *info, nbp_slot slot, const void *value) {
    return slot.is_lazy && lies_in_segment(info, value, PF_X);
}

static void *value_of(nbp_slot slot) {
    return __atomic_load_n(slot.address, __ATOMIC_RELAXED);
}

/* The families that this library gets from elsewhere than we do, as a set of bits. */
static unsigned foreign_families(const struct dl_phdr_info *info, const library_slots *own) {
    unsigned foreign = 0;
    for (size_t at = 0; at < own->slots.count; at++) {
        nbp_slot slot = own->slots.items[at].slot;
        const nbp_allocator_function *function = &nbp_allocator_functions[slot.index];
        void *value = value_of(slot);
        bool is_usual = value == function->original || value == function->hook ||
                        (value && value == state.stubs[slot.index]) ||
                        is_unbound(info, slot, value);
        /* A library's own reallocarray, such as libbsd's, goes on to realloc. */
        bool may_differ = slot.is_variable || slot.index == NBP_AT_reallocarray;
        if (!function->original || (!is_usual && !may_differ)) {
            foreign |= 1U << function->family;
        }
    }
    return foreign;
}

/* The pages that the loader made read-only after it had filled them. */
static char *sealed_pages(const struct dl_phdr_info *info, size_t *size_bytes) {
    uintptr_t page_mask = -(uintptr_t)getpagesize();
    for (size_t at = 0; at < info->dlpi_phnum; at++) {
        const ElfW(Phdr) *header = &info->dlpi_phdr[at];
        uintptr_t start = info->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_GNU_RELRO) {
            *size_bytes = ((start + header->p_memsz) & page_mask) - (start & page_mask);
            return (char *)(start & page_mask);
        }
    }
    *size_bytes = 0;
    return NULL;
}

/* The value that the slot should have now. A stub leads to the program's own slot, and stays. */
static void *wanted_value(const struct dl_phdr_info *info, nbp_slot slot, void *value,
                          unsigned foreign) {
    const nbp_allocator_function *function = &nbp_allocator_functions[slot.index];
    if (!state.is_on) {
        return value == function->hook ? function->original : value;
    }
    bool is_usual = value == function->original || is_unbound(info, slot, value);
    bool can_hook =
        !(foreign & 1U << function->family) && lies_in_segment(info, slot.address, PF_W);
    return is_usual && can_hook ? function->hook : value;
}

static void note_rival(const struct dl_phdr_info *info) {
    const char *slash = strrchr(info->dlpi_name, '/');
    if (!*state.rival) {
        snprintf(state.rival, sizeof state.rival, "%s", slash ? slash + 1 : "Python");
    }
}

static void patch(const struct dl_phdr_info *info, library_slots *own) {
    size_t sealed_bytes, page_bytes = (size_t)getpagesize();
    char *sealed = sealed_pages(info, &sealed_bytes), *open_page = NULL;
    unsigned foreign = foreign_families(info, own);
    if (foreign & 1U << NBP_FAMILY_MALLOC) {
        note_rival(info);
    }
    for (size_t at = 0; at < own->slots.count; at++) {
        hookable *each = &own->slots.items[at];
        void *value = value_of(each->slot), *hook = nbp_allocator_functions[each->slot.index].hook;
        void *wanted = wanted_value(info, each->slot, value, foreign);
        if (each->is_hooked && !each->slot.is_variable && value != hook) {
            note_rival(info);
        }
        each->is_hooked = false;
        char *page = (char *)((uintptr_t)each->slot.address & -page_bytes);
        if (wanted != value && page != open_page && (size_t)(page - sealed) < sealed_bytes) {
            if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) {
                state.was_refused = true;
                continue;
            }
            if (open_page) {
                mprotect(open_page, page_bytes, PROT_READ);
            }
            open_page = page;
        }
        if (wanted != value) {
            __atomic_compare_exchange_n(each->slot.address, &value, wanted, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED);
        }
        each->is_hooked = wanted == hook;
    }
    if (open_page) {
        mprotect(open_page, page_bytes, PROT_READ);
    }
}

/* No library can be unloaded while this runs. It stops if one was since the slots were found. */
static int patch_library(struct dl_phdr_info *info, size_t size_bytes, void *context) {
    (void)size_bytes, (void)context;
    if (info->dlpi_subs != state.cursor.unloads) {
        return 1;
    }
    uint64_t position = nbp_map_get(&state.by_base, info->dlpi_addr);
    if (position) {
        patch(info, &state.libraries.items[position - 1]);
    }
    return 0;
}

static void update(bool is_on) {
    if (is_on == state.is_on && !nbp_libraries_changed(&state.cursor)) {
        return;
    }
    state.is_on = is_on;
    for (;;) {
        unsigned long long unloads = state.cursor.unloads;
        bool was_empty = !state.libraries.count;
        nbp_libraries_visit(&state.cursor, scan, NULL);
        if ((was_empty || unloads == state.cursor.unloads) &&
            !dl_iterate_phdr(patch_library, NULL)) {
            return;
        }
        forget_libraries(); /* another library may have the address of the one that left */
    }
}

void nbp_memory_redirects_start(void) {
    nbp_allocators_find_system();
    for (size_t at = 0; nbp_allocator_functions[at].family <= NBP_FAMILY_MMAP; at++) {
        state.stubs[at] = dlsym(RTLD_DEFAULT, nbp_allocator_names[at]);
    }
    state.was_refused = false;
    *state.rival = '\0';
    nbp_load_watch_join(update);
}

void nbp_memory_redirects_stop(nbp_profile *notes) {
    nbp_load_watch_leave();
    for (size_t at = 0; at < state.libraries.count; at++) {
        const char *unknown = state.libraries.items[at].allocator.unknown;
        if (unknown) {
            nbp_profile_note(notes,
                             "The memory of %s may be missing: this build has no allocator of a "
                             "version that nbprof knows.",
                             unknown);
        }
    }
    if (*state.rival) {
        nbp_profile_note(
            notes,
            "Calls of malloc in %s, and perhaps elsewhere, went to another tool such as Memray, or "
            "to a library's own. Their blocks are missing, or show as retained.",
            state.rival);
    }
    if (state.was_refused) {
        nbp_profile_note(notes, "The system did not let nbprof hook some libraries, so their "
                                "memory is missing.");
    }
}

void nbp_memory_redirects_after_fork(void) {
    nbp_load_watch_abandon();
    memset(&state, 0, sizeof state);
}
