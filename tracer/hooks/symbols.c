#include "tracer/hooks/symbols.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *bytes;
    size_t size_bytes;
} image;

/* NULL unless the file has all of it. */
static const void *part_of(image file, size_t offset, size_t size_bytes) {
    return offset <= file.size_bytes && size_bytes <= file.size_bytes - offset ? file.bytes + offset
                                                                               : NULL;
}

static const Elf64_Shdr *section_at(image file, size_t index) {
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header);
    return header && index < header->e_shnum
               ? part_of(file, header->e_shoff + index * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr))
               : NULL;
}

/* The package may have been upgraded since it was loaded, so the file's code must match. */
static void *loaded_copy(const nbp_library *library, image file, const Elf64_Sym *symbol) {
    const Elf64_Shdr *text = section_at(file, symbol->st_shndx);
    const void *code =
        text ? part_of(file, text->sh_offset + symbol->st_value - text->sh_addr, symbol->st_size)
             : NULL;
    char *loaded = (char *)(library->map->l_addr + symbol->st_value);
    return code && nbp_library_contains(library, loaded) &&
                   nbp_library_contains(library, loaded + symbol->st_size - 1) &&
                   memcmp(code, loaded, symbol->st_size) == 0
               ? loaded
               : NULL;
}

static bool is_named(image file, const Elf64_Shdr *names, size_t offset, const char *name) {
    size_t name_bytes = strlen(name) + 1;
    const char *own = names ? part_of(file, names->sh_offset + offset, name_bytes) : NULL;
    return own && memcmp(own, name, name_bytes) == 0;
}

static void find_addresses(const nbp_library *library, image file, const Elf64_Shdr *table,
                           nbp_private_function *functions, size_t count) {
    const Elf64_Shdr *names = section_at(file, table->sh_link);
    const Elf64_Sym *symbols = part_of(file, table->sh_offset, table->sh_size);
    size_t found = 0;
    /* From the end, where a linker puts the C libraries that the rest depends on. */
    for (size_t at = symbols ? table->sh_size / sizeof *symbols : 0; found < count && at--;) {
        bool is_code = ELF64_ST_TYPE(symbols[at].st_info) == STT_FUNC && symbols[at].st_size;
        for (size_t each = 0; is_code && each < count; each++) {
            if (is_named(file, names, symbols[at].st_name, functions[each].name)) {
                functions[each].address = loaded_copy(library, file, &symbols[at]);
                found++;
            }
        }
    }
}

static void find_slots(const nbp_library *library, const Elf64_Shdr *table,
                       nbp_private_function *functions, size_t count) {
    void **slots = (void **)(library->map->l_addr + table->sh_addr);
    size_t slot_count = table->sh_size / sizeof *slots;
    if (!slot_count || !nbp_library_contains(library, slots) ||
        !nbp_library_contains(library, &slots[slot_count - 1])) {
        return;
    }
    for (size_t at = 0; at < slot_count; at++) {
        for (size_t each = 0; each < count; each++) {
            if (functions[each].address && slots[at] == functions[each].address) {
                functions[each].slot = &slots[at];
            }
        }
    }
}

void nbp_library_find_private(const nbp_library *library, nbp_private_function *functions,
                              size_t count) {
    int descriptor = open(library->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return;
    }
    struct stat status;
    image file = {MAP_FAILED, fstat(descriptor, &status) == 0 ? (size_t)status.st_size : 0};
    file.bytes = mmap(NULL, file.size_bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (file.bytes == MAP_FAILED) {
        return;
    }
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header);
    const Elf64_Shdr *names = header ? section_at(file, header->e_shstrndx) : NULL;
    const Elf64_Shdr *section, *offset_table = NULL;
    for (size_t at = 0; (section = section_at(file, at)); at++) {
        if (section->sh_type == SHT_SYMTAB) {
            find_addresses(library, file, section, functions, count);
        }
        offset_table = is_named(file, names, section->sh_name, ".got") ? section : offset_table;
    }
    if (offset_table) {
        find_slots(library, offset_table, functions, count);
    }
    munmap((void *)file.bytes, file.size_bytes);
}
