/* The functions of one ELF file, by address. Their names stay in the file, where they can take tens
 * of megabytes. One thread at a time; no GIL. A zeroed one is empty. */
#ifndef NBP_TRACER_NATIVE_UNWINDER_SYMBOLS_H
#define NBP_TRACER_NATIVE_UNWINDER_SYMBOLS_H

#include "base/array.h"

#include <libelf.h>

typedef struct {
    uintptr_t start;
    uint32_t size_bytes, name; /* `name` counts from `names_offset` */
} nbp_symbol;

typedef struct {
    NBP_ARRAY(nbp_symbol) sorted;
    size_t names_offset;
} nbp_symbols;

/* From the full symbol table or, in a stripped file, the dynamic one. `bias` is how far the file
 * was moved when it was loaded. What cannot be read is left out. */
void nbp_symbols_read(nbp_symbols *symbols, Elf *elf, uintptr_t bias);
void nbp_symbols_free(nbp_symbols *symbols);

/* The function that holds `pc`, or NULL. */
const nbp_symbol *nbp_symbols_find(const nbp_symbols *symbols, uintptr_t pc);

/* Where the file has the name of the function that holds `pc`, or 0. */
size_t nbp_symbols_name_offset(const nbp_symbols *symbols, uintptr_t pc);

/* The address, before any bias, of the variable of this name and size in the open file; or 0. */
uintptr_t nbp_symbols_find_variable(int file, const char *name, size_t size_bytes);

#endif
