#include "tracer/texts/quotes.h"

#include "base/keyed.h"
#include "tracer/profile/schema.h"
#include "tracer/texts/text_lines.h"

typedef struct {
    nbp_text_lines text;
    bool is_found, misfits;
} known_file;

typedef struct {
    NBP_ARRAY(known_file) files;
    nbp_map by_name; /* a profile's equal strings share an address */
    bool reads_files;
} quoter;

static known_file *file_named(quoter *self, const char *name, bool needs_text) {
    known_file *file = name ? nbp_keyed_item(&self->files, &self->by_name, (uintptr_t)name) : NULL;
    if (file && !file->is_found) {
        nbp_text_lines_find(&file->text, name, self->reads_files && needs_text);
        file->is_found = needs_text || file->text.cell;
    }
    return file;
}

static bool is_empty(const char *source) {
    return !source || !*source;
}

static void quote_table(quoter *self, nbp_profile *profile, const nbp_table *table) {
    const nbp_field *name = nbp_field_named(table->fields, "file"),
                    *cell = nbp_field_named(table->fields, "cell"),
                    *line = nbp_field_named(table->fields, "line"),
                    *source = nbp_field_named(table->fields, "source");
    bool is_traced = table->offset == offsetof(nbp_profile, lines);
    for (size_t at = 0; name && cell && at < nbp_table_rows(table, profile)->count; at++) {
        void *row = nbp_table_row(table, profile, at);
        bool needs_text = line && source && !is_traced && is_empty(*nbp_field_string(source, row));
        const known_file *file = file_named(self, *nbp_field_string(name, row), needs_text);
        if (file && file->text.cell) {
            *nbp_field_number(cell, row) = file->text.cell->cell;
        }
        const char *found = needs_text && file && !file->misfits
                                ? nbp_text_lines_get(&file->text, nbp_field_number(line, row))
                                : NULL;
        if (found) {
            *nbp_field_string(source, row) = nbp_profile_keep(profile, found);
        }
    }
}

void nbp_profile_add_quotes(nbp_profile *profile, bool reads_files) {
    quoter self = {.reads_files = reads_files};
    for (size_t at = 0; at < profile->frames.count; at++) {
        const nbp_frame_row *frame = &profile->frames.items[at];
        known_file *file = is_empty(frame->source) ? file_named(&self, frame->file, true) : NULL;
        if (file && !file->text.cell) {
            file->misfits |= !nbp_text_lines_fit(&file->text, frame->function, frame->line);
        }
    }
    for (const nbp_table *table = nbp_profile_tables; table->name; table++) {
        quote_table(&self, profile, table);
    }
    for (size_t at = 0; at < self.files.count; at++) {
        nbp_text_lines_free(&self.files.items[at].text);
    }
    nbp_array_free(&self.files);
    nbp_map_free(&self.by_name);
}
