#include "tracer/profile/profile.h"

#include "base/text.h"
#include "tracer/profile/schema.h"

#include <stdlib.h>
#include <string.h>

static const char cell_name[] = "<cell>", script_name[] = "<script>";

static void mark_unmeasured(const nbp_field *fields, void *row) {
    for (const nbp_field *field = fields; field->name; field++) {
        if (field->is_string) {
            *nbp_field_string(field, row) = NULL;
        } else {
            *nbp_field_number(field, row) = NBP_NONE;
        }
    }
}

nbp_profile *nbp_profile_new(nbp_error *error) {
    nbp_profile *profile = calloc(1, sizeof *profile);
    if (!profile) {
        nbp_fail_memory(error);
        return NULL;
    }
    mark_unmeasured(nbp_profile_fields, profile);
    profile->views = profile->rank = profile->samples = 0;
    return profile;
}

void nbp_profile_destroy(nbp_profile **owner) {
    nbp_profile *profile = *owner;
    if (!profile) {
        return;
    }
    for (const nbp_table *table = nbp_profile_tables; table->name; table++) {
        nbp_array_release(nbp_table_rows(table, profile));
    }
    for (size_t at = 0; at < profile->per_rank.count; at++) {
        nbp_profile_destroy(&profile->per_rank.items[at]);
    }
    nbp_array_free(&profile->per_rank);
    nbp_array_free(&profile->notes);
    nbp_map_free(&profile->noted);
    nbp_names_free(&profile->names);
    free(profile);
    *owner = NULL;
}

const char *nbp_profile_keep(nbp_profile *profile, const char *string) {
    if (!string) {
        return NULL;
    }
    const char *kept = nbp_names_keep(&profile->names, string);
    profile->incomplete |= !kept;
    return kept ? kept : "";
}

void nbp_profile_note(nbp_profile *profile, const char *format, ...) {
    nbp_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    nbp_text_vformat(&text, format, arguments);
    va_end(arguments);
    profile->incomplete |= text.failed;
    const char *note = nbp_profile_keep(profile, nbp_text_string(&text));
    nbp_text_free(&text);
    if (nbp_map_get(&profile->noted, (uintptr_t)note)) {
        return;
    }
    const char **slot = nbp_array_push(&profile->notes);
    if (slot) {
        *slot = note;
    }
    profile->incomplete |= !slot || !nbp_map_put(&profile->noted, (uintptr_t)note, 1);
}

static bool is_named(const char *name, const char *wanted) {
    return name && strcmp(name, wanted) == 0;
}

bool nbp_is_top_level(const nbp_function_row *row) {
    return is_named(row->name, cell_name) || is_named(row->name, script_name);
}

const char *nbp_profile_file(const nbp_profile *profile) {
    if (profile->lines.count) {
        return profile->lines.items[0].file;
    }
    for (size_t at = 0; at < profile->functions.count; at++) {
        const nbp_function_row *row = &profile->functions.items[at];
        if (nbp_is_top_level(row)) {
            return row->file;
        }
    }
    return NULL;
}

static void rename_cell(nbp_profile *profile, const char **name) {
    if (is_named(*name, cell_name)) {
        *name = nbp_profile_keep(profile, script_name);
    }
}

void nbp_profile_mark_as_script(nbp_profile *profile) {
    for (size_t at = 0; at < profile->frames.count; at++) {
        if (strcmp(profile->frames.items[at].function, "<cell>") == 0) {
            profile->frames.items[at].function = nbp_profile_keep(profile, "<script>");
        }
    }
    for (size_t at = 0; at < profile->functions.count; at++) {
        rename_cell(profile, &profile->functions.items[at].name);
    }
    for (size_t at = 0; at < profile->events.count; at++) {
        rename_cell(profile, &profile->events.items[at].name);
    }
}

#define RETURN_CELL_FROM(table)                                                                    \
    for (size_t at = 0; at < profile->table.count; at++) {                                         \
        if (profile->table.items[at].cell >= 0 && is_named(profile->table.items[at].file, file)) { \
            return profile->table.items[at].cell;                                                  \
        }                                                                                          \
    }

int64_t nbp_profile_cell_of(const nbp_profile *profile, const char *file) {
    if (file) {
        RETURN_CELL_FROM(lines)
        RETURN_CELL_FROM(inner_lines)
        RETURN_CELL_FROM(frames)
        RETURN_CELL_FROM(functions)
    }
    return NBP_NONE;
}

void nbp_profile_add_output(nbp_profile *profile, int64_t ns, const char *file, int64_t line,
                            const char *source) {
    profile->output_ns = (profile->output_ns > 0 ? profile->output_ns : 0) + ns;
    if (ns <= 0) {
        return;
    }
    nbp_frame_row *frame = file ? nbp_profile_add(profile, frames) : NULL;
    if (frame) {
        frame->file = nbp_profile_keep(profile, file);
        frame->source = nbp_profile_keep(profile, source);
        frame->function = nbp_profile_keep(profile, cell_name);
        frame->line = line;
        frame->cell = nbp_profile_cell_of(profile, file);
    }
    nbp_moment_row *moment = nbp_profile_add(profile, moments);
    if (moment) {
        moment->frame = frame ? frame - profile->frames.items : NBP_NONE;
        moment->cause = nbp_profile_keep(profile, "output");
        moment->ns = ns;
    }
}

int64_t nbp_notable_output_ns(const nbp_profile *profile) {
    enum {
        LEAST_NS = 20000000
    };
    int64_t ns = profile->output_ns;
    return ns > LEAST_NS && ns > profile->wall_ns / 100 ? ns : 0;
}

void *nbp_profile_add_at(nbp_profile *profile, size_t table_offset) {
    const nbp_table *table = nbp_profile_tables;
    while (table->offset != table_offset) {
        table++;
    }
    void *row = nbp_array_append(nbp_table_rows(table, profile), table->row_bytes);
    if (row) {
        /* Every word is NBP_NONE, also in the figures that this table does not have. */
        memset(row, 0xff, table->row_bytes);
        mark_unmeasured(table->fields, row);
    }
    profile->incomplete |= !row;
    return row;
}
