#include "tracer/native/unwinder/generated.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_ENTRIES = 1 << 16, /* a list that changes while it is read can seem to be a ring */
    MOST_OBJECT_BYTES = 1 << 26,
};

typedef struct {
    uint32_t version, action;
    uintptr_t changed_entry, first_entry;
} descriptor;

typedef struct {
    uintptr_t next, previous, object;
    uint64_t size_bytes;
} entry;

/* The list's variable is seldom exported, and to look in every library's full table is too slow. */
static void look_for_compiler(nbp_generated *generated, nbp_image *image, const nbp_peek *peek) {
    const char *name = basename(image->path);
    image->was_searched_for_compiler = true;
    int file =
        strcasestr(name, "llvm") && nbp_image_inspect(image, peek) ? nbp_image_open(image) : -1;
    if (file < 0) {
        return;
    }
    uintptr_t found = nbp_symbols_find_variable(file, "__jit_debug_descriptor", sizeof(descriptor));
    close(file);
    nbp_compiler *added = found ? nbp_array_push(&generated->compilers) : NULL;
    if (added) {
        *added =
            (nbp_compiler){.descriptor = image->bias + found, .is_numba = strstr(name, "llvmlite")};
    }
}

static void find_frames(nbp_generated_object *object, Elf *elf) {
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0) {
        return;
    }
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const char *name = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && strcmp(name, ".eh_frame") == 0) {
            object->frames = header->sh_addr;
            object->frames_bytes = header->sh_size;
        }
    }
}

static void read_object(nbp_generated_object *object, const nbp_peek *peek) {
    char *bytes = object->size_bytes <= MOST_OBJECT_BYTES ? malloc(object->size_bytes + 1) : NULL;
    bool ok = bytes &&
              nbp_peek_read_alone(peek, (const void *)object->address, bytes, object->size_bytes);
    Elf *elf = ok ? elf_memory(bytes, object->size_bytes) : NULL;
    if (elf) {
        nbp_symbols_read(&object->symbols, elf, 0);
        find_frames(object, elf);
    }
    elf_end(elf);
    free(bytes);
}

/* `known` leads from an object's address to its position in `earlier`, plus one. */
static void read_list(nbp_generated *generated, const nbp_compiler *compiler, const nbp_peek *peek,
                      nbp_generated_object *earlier, nbp_map *known) {
    entry each = {.next = compiler->newest_entry};
    for (size_t left = MOST_ENTRIES;
         left && each.next &&
         nbp_peek_read_alone(peek, (const void *)each.next, &each, sizeof each);
         left--) {
        nbp_generated_object *added = nbp_array_push(&generated->objects);
        uint64_t position = nbp_map_remove(known, each.object);
        if (added && position && earlier[position - 1].size_bytes == each.size_bytes) {
            *added = earlier[position - 1];
            earlier[position - 1].symbols = (nbp_symbols){0};
        } else if (added) {
            *added = (nbp_generated_object){each.object, each.size_bytes,
                                            .is_numba = compiler->is_numba};
            read_object(added, peek);
        }
    }
}

static void read_lists(nbp_generated *generated, const nbp_peek *peek) {
    nbp_generated earlier = {.objects = generated->objects};
    memset(&generated->objects, 0, sizeof generated->objects);
    nbp_map known = {0};
    for (size_t at = 0; at < earlier.objects.count; at++) {
        nbp_map_put(&known, earlier.objects.items[at].address, at + 1);
    }
    for (size_t at = 0; at < generated->compilers.count; at++) {
        read_list(generated, &generated->compilers.items[at], peek, earlier.objects.items, &known);
    }
    nbp_map_free(&known);
    nbp_generated_free(&earlier);
}

bool nbp_generated_refresh(nbp_generated *generated, nbp_images *images, const nbp_peek *peek) {
    for (size_t at = 0; at < images->count; at++) {
        if (!images->items[at].was_searched_for_compiler) {
            look_for_compiler(generated, &images->items[at], peek);
        }
    }
    bool has_changed = false;
    for (size_t at = 0; at < generated->compilers.count; at++) {
        nbp_compiler *compiler = &generated->compilers.items[at];
        descriptor list;
        bool ok = nbp_peek_read_alone(peek, (const void *)compiler->descriptor, &list, sizeof list);
        uintptr_t newest = ok && list.version == 1 ? list.first_entry : 0;
        has_changed |= newest != compiler->newest_entry;
        compiler->newest_entry = newest;
    }
    if (has_changed) {
        read_lists(generated, peek);
    }
    return has_changed;
}

void nbp_generated_free(nbp_generated *generated) {
    for (size_t at = 0; at < generated->objects.count; at++) {
        nbp_symbols_free(&generated->objects.items[at].symbols);
    }
    nbp_array_free(&generated->objects);
    nbp_array_free(&generated->compilers);
}

const nbp_generated_object *nbp_generated_find(const nbp_generated *generated, uintptr_t pc) {
    for (size_t at = 0; at < generated->objects.count; at++) {
        if (nbp_symbols_find(&generated->objects.items[at].symbols, pc)) {
            return &generated->objects.items[at];
        }
    }
    return NULL;
}
