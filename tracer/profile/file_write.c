#include "tracer/profile/file.h"

#include "base/json_write.h"
#include "tracer/profile/check.h"
#include "tracer/profile/schema.h"

static void add_key(nbp_text *json, const char *before, const char *key) {
    nbp_text_add(json, before);
    nbp_json_add_string(json, key);
    nbp_text_add(json, ":");
}

/* What was not measured is left out. */
static void add_fields(nbp_text *json, const nbp_field *fields, const void *row) {
    const char *before = "";
    for (const nbp_field *field = fields; field->name; field++) {
        if (field->is_string) {
            const char *string = *nbp_field_string(field, row);
            if (!string && field->is_optional) {
                continue;
            }
            add_key(json, before, field->name);
            nbp_json_add_string(json, string ? string : "");
        } else {
            if (*nbp_field_number(field, row) == NBP_NONE) {
                continue;
            }
            add_key(json, before, field->name);
            nbp_json_add_integer(json, *nbp_field_number(field, row));
        }
        before = ",";
    }
}

static bool has_room(const nbp_text *json) {
    return !json->failed && json->size_bytes <= NBP_FILE_MOST_BYTES;
}

/* One row a line, so that a plain file reads and diffs well. */
static void add_members(nbp_text *json, const nbp_profile *profile) {
    add_fields(json, nbp_profile_fields, profile);
    nbp_text_add(json, ",\n\"notes\":[");
    for (size_t at = 0; at < profile->notes.count; at++) {
        nbp_text_add(json, at ? ",\n" : "\n");
        nbp_json_add_string(json, profile->notes.items[at]);
    }
    for (const nbp_table *table = nbp_profile_tables; table->name; table++) {
        if (table->is_optional && !nbp_table_rows(table, profile)->count) {
            continue;
        }
        add_key(json, "],\n", table->name);
        nbp_text_add(json, "[");
        for (size_t at = 0; at < nbp_table_rows(table, profile)->count && has_room(json); at++) {
            nbp_text_add(json, at ? ",\n{" : "\n{");
            add_fields(json, table->fields, nbp_table_row(table, profile, at));
            nbp_text_add(json, "}");
        }
    }
    nbp_text_add(json, "],\n\"per_rank\":[");
    for (size_t at = 0; at < profile->per_rank.count; at++) {
        nbp_text_add(json, at ? ",\n{" : "\n{");
        add_members(json, profile->per_rank.items[at]);
        nbp_text_add(json, "}");
    }
    nbp_text_add(json, "]");
}

/* The checks that the reader makes. */
static bool is_readable(const nbp_profile *profile, nbp_error *error) {
    bool sound =
        profile->per_rank.count <= NBP_MOST_RANKS ||
        nbp_fail(error, NBP_ERROR_VALUE, "it has more than the limit of %d ranks", NBP_MOST_RANKS);
    for (const nbp_table *table = nbp_profile_tables; table->name; table++) {
        for (size_t at = 0; sound && at < nbp_table_rows(table, profile)->count; at++) {
            sound = nbp_row_check(table, nbp_table_row(table, profile, at), at, error);
        }
    }
    for (size_t at = 0; sound && at < profile->per_rank.count; at++) {
        sound = is_readable(profile->per_rank.items[at], error);
    }
    return sound && nbp_profile_check(profile, error);
}

bool nbp_profile_write(const nbp_profile *profile, nbp_text *json, nbp_error *error) {
    nbp_error cause = {0};
    if (!is_readable(profile, &cause)) {
        return nbp_fail(error, cause.kind, "%s%s",
                        cause.kind == NBP_ERROR_VALUE ? "this profile could not be loaded again: "
                                                      : "",
                        cause.message);
    }
    nbp_text_format(json, "{\"format\": %d,\n", NBP_FILE_FORMAT);
    add_members(json, profile);
    nbp_text_add(json, "}\n");
    if (json->failed) {
        return nbp_fail_memory(error);
    }
    return has_room(json) || nbp_fail(error, NBP_ERROR_VALUE,
                                      "the profile is larger than a saved file's limit of %d MiB; "
                                      "record with a lower max_events, or merge fewer ranks",
                                      NBP_FILE_MOST_BYTES >> 20);
}
