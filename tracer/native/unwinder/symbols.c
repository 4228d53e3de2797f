#include "tracer/native/unwinder/symbols.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const Elf64_Sym *items;
    size_t count, names_offset;
} table;

static table table_of(Elf *elf) {
    Elf_Scn *best = NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && (header->sh_type == SHT_SYMTAB || (header->sh_type == SHT_DYNSYM && !best))) {
            best = section;
        }
    }
    const Elf_Data *data = best ? elf_getdata(best, NULL) : NULL;
    const Elf64_Shdr *names =
        data && data->d_buf ? elf64_getshdr(elf_getscn(elf, elf64_getshdr(best)->sh_link)) : NULL;
    return names ? (table){data->d_buf, data->d_size / sizeof(Elf64_Sym), names->sh_offset}
                 : (table){0};
}

/* A radix sort, since qsort takes 10 ms for a large library. It keeps aliases in the file's order,
 * where the exported ones come last. Returns false when memory runs out. */
static bool sort_by_start(nbp_symbol *items, size_t count) {
    enum {
        DIGIT_BITS = 11,
        DIGITS = 1 << DIGIT_BITS
    };
    uintptr_t differing = 0;
    for (size_t at = 1; at < count; at++) {
        differing |= items[at].start ^ items[0].start;
    }
    nbp_symbol *spare = differing ? malloc(count * sizeof *spare) : NULL;
    for (int shift = 0; spare && shift < 64 && differing >> shift; shift += DIGIT_BITS) {
        uint32_t next[DIGITS + 1] = {0};
        for (size_t at = 0; at < count; at++) {
            next[(items[at].start >> shift) % DIGITS + 1]++;
        }
        for (size_t digit = 1; digit < DIGITS; digit++) {
            next[digit] += next[digit - 1];
        }
        for (size_t at = 0; at < count; at++) {
            spare[next[(items[at].start >> shift) % DIGITS]++] = items[at];
        }
        memcpy(items, spare, count * sizeof *spare);
    }
    bool ok = spare || !differing;
    free(spare);
    return ok;
}

void nbp_symbols_read(nbp_symbols *symbols, Elf *elf, uintptr_t bias) {
    const Elf64_Ehdr *file = elf64_getehdr(elf);
    table all = file ? table_of(elf) : (table){0};
    symbols->names_offset = all.names_offset;
    for (size_t at = 0; at < all.count; at++) {
        const Elf64_Sym *each = &all.items[at];
        bool is_function = ELF64_ST_TYPE(each->st_info) == STT_FUNC && each->st_shndx != SHN_UNDEF;
        nbp_symbol *added = is_function && each->st_size ? nbp_array_push(&symbols->sorted) : NULL;
        if (added) {
            /* In an object that was never linked, a symbol counts from the start of its section. */
            const Elf64_Shdr *section =
                file->e_type == ET_REL ? elf64_getshdr(elf_getscn(elf, each->st_shndx)) : NULL;
            *added = (nbp_symbol){bias + (section ? section->sh_addr : 0) + each->st_value,
                                  (uint32_t)each->st_size, each->st_name};
        }
    }
    if (!sort_by_start(symbols->sorted.items, symbols->sorted.count)) {
        nbp_symbols_free(symbols);
    }
}

void nbp_symbols_free(nbp_symbols *symbols) {
    nbp_array_free(&symbols->sorted);
}

const nbp_symbol *nbp_symbols_find(const nbp_symbols *symbols, uintptr_t pc) {
    size_t low = 0;
    for (size_t high = symbols->sorted.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (symbols->sorted.items[middle].start <= pc) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const nbp_symbol *found = low ? &symbols->sorted.items[low - 1] : NULL;
    return found && pc - found->start < found->size_bytes ? found : NULL;
}

size_t nbp_symbols_name_offset(const nbp_symbols *symbols, uintptr_t pc) {
    const nbp_symbol *found = nbp_symbols_find(symbols, pc);
    return found ? symbols->names_offset + found->name : 0;
}

uintptr_t nbp_symbols_find_variable(int file, const char *name, size_t size_bytes) {
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    table all = elf ? table_of(elf) : (table){0};
    char found[64];
    size_t name_bytes = strnlen(name, sizeof found - 1) + 1;
    uintptr_t address = 0;
    for (size_t at = 0; !address && at < all.count; at++) {
        const Elf64_Sym *each = &all.items[at];
        if (ELF64_ST_TYPE(each->st_info) == STT_OBJECT && each->st_size == size_bytes &&
            pread(file, found, name_bytes, (off_t)(all.names_offset + each->st_name)) ==
                (ssize_t)name_bytes &&
            memcmp(found, name, name_bytes) == 0) {
            address = each->st_value;
        }
    }
    elf_end(elf);
    return address;
}
