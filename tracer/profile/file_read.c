#include "tracer/profile/file.h"

#include "tracer/profile/check.h"
#include "tracer/profile/disk.h"
#include "tracer/profile/json_read.h"
#include "tracer/profile/schema.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

/* Keys that this release does not know are passed over, so that a later one may add fields. Their
 * nesting was already checked, by read_format. */
static void read_field(nbp_json_reader *reader, const nbp_field *field, nbp_profile *profile,
                       void *row) {
    if (!field) {
        nbp_json_skip(reader, 0);
    } else if (nbp_json_null(reader)) {
        return;
    } else if (field->is_string) {
        *nbp_field_string(field, row) = nbp_profile_keep(profile, nbp_json_string(reader));
    } else {
        *nbp_field_number(field, row) = nbp_json_integer(reader);
    }
}

static void read_table(nbp_json_reader *reader, const nbp_table *table, nbp_profile *profile) {
    for (nbp_json_open(reader, '['); nbp_json_next_item(reader);) {
        void *row = nbp_profile_add_at(profile, table->offset);
        if (!row) {
            nbp_fail_memory(reader->error);
            return;
        }
        nbp_json_open(reader, '{');
        for (const char *key; (key = nbp_json_next_key(reader));) {
            read_field(reader, nbp_field_named(table->fields, key), profile, row);
        }
        /* At once, or a file of empty rows would take many times its size in memory. */
        if (!reader->error->kind) {
            nbp_row_check(table, row, nbp_table_rows(table, profile)->count - 1, reader->error);
        }
    }
}

static void read_notes(nbp_json_reader *reader, nbp_profile *profile) {
    for (nbp_json_open(reader, '['); !profile->incomplete && nbp_json_next_item(reader);) {
        nbp_profile_note(profile, "%s", nbp_json_string(reader));
    }
    if (profile->incomplete) {
        nbp_fail_memory(reader->error);
    }
}

static nbp_profile *read_profile(nbp_json_reader *reader, bool is_rank);

static void read_ranks(nbp_json_reader *reader, nbp_profile *profile, bool is_rank) {
    for (nbp_json_open(reader, '['); nbp_json_next_item(reader);) {
        nbp_profile **rank = NULL;
        if (is_rank) {
            nbp_json_fail(reader, "a rank has ranks of its own");
        } else if (profile->per_rank.count == NBP_MOST_RANKS) {
            nbp_error_set(reader->error, NBP_ERROR_VALUE, "it has more than the limit of %d ranks",
                          NBP_MOST_RANKS);
        } else if ((rank = nbp_array_push(&profile->per_rank))) {
            *rank = read_profile(reader, true);
        } else {
            nbp_fail_memory(reader->error);
        }
    }
}

static nbp_profile *read_profile(nbp_json_reader *reader, bool is_rank) {
    nbp_profile *profile = nbp_profile_new(reader->error);
    if (!profile) {
        return NULL;
    }
    profile->views = profile->rank = profile->samples = NBP_NONE;
    nbp_json_open(reader, '{');
    for (const char *key; (key = nbp_json_next_key(reader));) {
        const nbp_table *table = nbp_table_named(key);
        if (table) {
            read_table(reader, table, profile);
        } else if (strcmp(key, "notes") == 0) {
            read_notes(reader, profile);
        } else if (strcmp(key, "per_rank") == 0) {
            read_ranks(reader, profile, is_rank);
        } else {
            read_field(reader, nbp_field_named(nbp_profile_fields, key), profile, profile);
        }
    }
    if (profile->incomplete) {
        nbp_fail_memory(reader->error);
    }
    if (reader->error->kind || !nbp_profile_check(profile, reader->error)) {
        nbp_profile_destroy(&profile);
    }
    return profile;
}

/* A first pass, since an editor may have moved "format" behind fields that we cannot read. */
static bool read_format(nbp_json_reader *reader) {
    nbp_error *error = reader->error;
    if (nbp_json_peek(reader) != '{') {
        return nbp_fail(error, NBP_ERROR_VALUE, "it is %s",
                        reader->at == reader->end ? "empty" : "not an nbprof profile");
    }
    int64_t format = 0;
    bool is_trace = false;
    nbp_json_open(reader, '{');
    /* A pstats file starts with a brace too. */
    if (!strchr("\"}", nbp_json_peek(reader))) {
        return nbp_fail(error, NBP_ERROR_VALUE, "it is not an nbprof profile");
    }
    for (const char *key; format <= NBP_FILE_FORMAT && (key = nbp_json_next_key(reader));) {
        char next = nbp_json_peek(reader);
        is_trace |= strcmp(key, "traceEvents") == 0;
        if (strcmp(key, "format") == 0 && next >= '0' && next <= '9') {
            format = nbp_json_integer(reader);
        } else {
            nbp_json_skip(reader, 1);
        }
    }
    if (format > NBP_FILE_FORMAT) {
        return nbp_fail(error, NBP_ERROR_VALUE,
                        "it has format %" PRId64 ", which is newer than this nbprof's format %d; "
                        "upgrade nbprof",
                        format, NBP_FILE_FORMAT);
    }
    nbp_json_peek(reader);
    if (reader->at != reader->end) {
        nbp_json_fail(reader, "text follows the profile");
    }
    if (!format) {
        nbp_error_set(error, NBP_ERROR_VALUE, "it is %s",
                      is_trace ? "a Chrome trace, for ui.perfetto.dev; nbprof reads .nbprof files"
                               : "JSON, but not an nbprof profile");
    }
    return !error->kind;
}

static bool starts_with(const char *json, size_t size_bytes, const char *mark) {
    return size_bytes >= strlen(mark) && memcmp(json, mark, strlen(mark)) == 0;
}

nbp_profile *nbp_profile_read(const char *json, size_t size_bytes, nbp_error *error) {
    const char *start = json + (starts_with(json, size_bytes, "\xef\xbb\xbf") ? 3 : 0);
    nbp_error own = {0};
    nbp_json_reader reader = {.start = start, .at = start, .end = json + size_bytes, .error = &own};
    nbp_profile *profile = NULL;
    if (starts_with(json, size_bytes, "\xff\xfe") || starts_with(json, size_bytes, "\xfe\xff")) {
        nbp_error_set(&own, NBP_ERROR_VALUE, "it was saved as UTF-16; save it again as UTF-8");
    } else if (read_format(&reader)) {
        reader.at = start;
        profile = read_profile(&reader, false);
    }
    nbp_text_free(&reader.string);
    if (!profile) {
        nbp_error_set(error, own.kind, "%s", own.message);
    }
    return profile;
}

nbp_profile *nbp_profile_load(const char *path, nbp_error *error) {
    nbp_error own = {0};
    nbp_text json = {0};
    nbp_profile *profile = nbp_disk_read(path, NBP_FILE_MOST_BYTES, &json, &own)
                               ? nbp_profile_read(nbp_text_string(&json), json.size_bytes, &own)
                               : NULL;
    int cause = errno;
    nbp_text_free(&json);
    if (own.kind == NBP_ERROR_VALUE) {
        enum {
            SHOWN_BYTES = 300
        }; /* of a long path, the end, which leaves room for the cause */
        size_t cut_bytes = strlen(path) > SHOWN_BYTES ? strlen(path) - SHOWN_BYTES : 0;
        nbp_error_set(error, own.kind, "cannot read %s%s: %s", cut_bytes ? "..." : "",
                      path + cut_bytes, own.message);
    } else if (own.kind) {
        nbp_error_set(error, own.kind, "%s", own.message);
    }
    errno = cause;
    return profile;
}
