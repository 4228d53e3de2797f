#include "tracer/sampling/python/code_table.h"

#include "tracer/cpython/fingerprint.h"

enum {
    MOST_ADDRESSES = 1 << 16, /* a loop over `eval` makes new ones without end */
    MOST_KEPT_BYTES = 64 << 20,
    MOST_LINE_TABLE_BYTES = 4 << 20,
};

void nbp_code_table_init(nbp_code_table *table, const nbp_origins *origins, nbp_arena *arena) {
    table->origins = origins;
    table->by_address.arena = table->by_content.arena = table->names.by_hash.arena = arena;
}

static bool copy_line_table(nbp_code_table *table, nbp_peek *peek, const PyObject *bytes,
                            nbp_code_info *info) {
    PyVarObject header;
    if (!nbp_peek_read(peek, bytes, &header, sizeof header) ||
        header.ob_base.ob_type != nbp_peek_static(peek, &PyBytes_Type) ||
        (size_t)header.ob_size > MOST_LINE_TABLE_BYTES) {
        return false;
    }
    info->line_table_bytes = (size_t)header.ob_size;
    if (info->line_table_bytes > table->scratch_bytes) {
        table->scratch = nbp_arena_allocate(table->by_content.arena, info->line_table_bytes, 2);
        table->scratch_bytes = table->scratch ? info->line_table_bytes * 2 : 0;
    }
    info->line_table = table->scratch;
    return table->scratch &&
           nbp_peek_read_alone(peek, (const char *)bytes + offsetof(PyBytesObject, ob_sval),
                               table->scratch, info->line_table_bytes);
}

/* The names are the pool's, so their addresses stand for them. */
static uint64_t content_key(const nbp_code_info *info) {
    uint64_t key = nbp_map_mix(nbp_map_mix((uintptr_t)info->name, (uintptr_t)info->file),
                               (uintptr_t)info->plan);
    key = nbp_map_mix(
        key, nbp_map_pair((uint32_t)info->first_line, info->is_coroutine + info->is_resumable));
    key = nbp_map_mix(key, info->fingerprint);
    for (size_t at = 0; at < info->line_table_bytes; at++) {
        key = nbp_map_mix(key, info->line_table[at]);
    }
    return key;
}

static nbp_code_info *keep(nbp_code_table *table, const nbp_code_info *wanted) {
    uint64_t key = content_key(wanted);
    nbp_code_info *kept = (nbp_code_info *)(uintptr_t)nbp_map_get(&table->by_content, key);
    if (kept) {
        return kept;
    }
    size_t size_bytes = sizeof *kept + wanted->line_table_bytes;
    kept = nbp_arena_allocate(table->by_content.arena, 1, size_bytes);
    if (!kept || !nbp_map_put(&table->by_content, key, (uintptr_t)kept)) {
        return NULL;
    }
    table->kept_bytes += size_bytes + strlen(wanted->name) + strlen(wanted->file);
    *kept = *wanted;
    kept->id = (uint32_t)table->by_content.count;
    if (wanted->line_table_bytes) {
        kept->line_table = memcpy(kept + 1, wanted->line_table, wanted->line_table_bytes);
    }
    return kept;
}

static bool is_unnamed(const nbp_code_table *table, const char *file) {
    return table->unnamed_file && strcmp(file, table->unnamed_file) == 0;
}

static nbp_code_info *describe(nbp_code_table *table, nbp_peek *peek, const void *address,
                               const PyCodeObject *code, const nbp_plan *plan) {
    table->is_full = table->kept_bytes > MOST_KEPT_BYTES;
    if (table->is_full || !nbp_string_peek(peek, code->co_qualname, &table->name) ||
        !nbp_string_peek(peek, code->co_filename, &table->file)) {
        return NULL;
    }
    nbp_code_info info = {.plan = plan,
                          .first_line = code->co_firstlineno,
                          .entry_unit = code->_co_firsttraceable,
                          .origin = nbp_origins_find(table->origins, table->file.text),
                          .role = nbp_role_of(table->file.text, table->name.text),
                          .is_coroutine = code->co_flags & CO_COROUTINE,
                          .is_resumable =
                              code->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)};
    info.part = nbp_cell_part_of(table->cell, table->file.text, table->name.text, info.first_line);
    info.is_top_level =
        plan ? plan->is_top_level : info.part && strcmp(table->name.text, "<module>") == 0;
    if (nbp_code_is_own(&info) && !copy_line_table(table, peek, code->co_linetable, &info)) {
        return NULL; /* before the names are kept, since only whole code counts against the bound */
    }
    info.name = nbp_names_keep(&table->names, table->name.text);
    info.file = nbp_names_keep(&table->names, table->file.text);
    bool is_whole = info.name && info.file;
    if (is_whole && is_unnamed(table, info.file)) {
        info.fingerprint = nbp_fingerprint_peek(peek, address, &table->name);
    }
    return is_whole ? keep(table, &info) : NULL;
}

/* The address alone may have passed to other code since the last sample. */
static uint64_t address_key(const void *address, const PyCodeObject *code, const nbp_plan *plan) {
    uint64_t key = nbp_map_mix((uintptr_t)address, (uintptr_t)plan);
#if NBP_SINCE(12)
    key = nbp_map_mix(key, code->co_version);
#endif
    key = nbp_map_mix(nbp_map_mix(key, (uintptr_t)code->co_qualname), (uintptr_t)code->co_filename);
    return nbp_map_mix(
        nbp_map_mix(key, (uintptr_t)code->co_linetable),
        nbp_map_pair((uint32_t)code->co_firstlineno, (uint32_t)code->ob_base.ob_size));
}

nbp_code_info *nbp_code_table_find(nbp_code_table *table, nbp_peek *peek, const void *address,
                                   const nbp_plan *plan) {
    PyCodeObject copy;
    const PyCodeObject *code = peek ? &copy : address;
    if ((peek && !nbp_peek_read_alone(peek, address, &copy, offsetof(PyCodeObject, co_extra))) ||
        code->ob_base.ob_base.ob_type != nbp_peek_static(peek, &PyCode_Type)) {
        return NULL;
    }
    uint64_t key = nbp_map_mix(address_key(address, code, plan), table->of_process);
    nbp_code_info *info = (nbp_code_info *)(uintptr_t)nbp_map_get(&table->by_address, key);
    /* Without a version number, one unpickled function may take over all the addresses of another.
     */
    bool may_be_stale = info && !NBP_SINCE(12) && is_unnamed(table, info->file);
    if ((!info || may_be_stale) && (info = describe(table, peek, address, code, plan))) {
        if (table->by_address.count >= MOST_ADDRESSES) {
            nbp_map_clear(&table->by_address);
        }
        nbp_map_put(&table->by_address, key, (uintptr_t)info);
    }
    return info;
}
