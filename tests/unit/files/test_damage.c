/* Whatever the reader accepts, the writer, the merger and every exporter must be able to take. */
#include "magics/export/formats.h"
#include "tracer/profile/disk.h"
#include "tracer/profile/file.h"
#include "tracer/profile/merge.h"
#include "tracer/profile/schema.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static nbp_text sample(void) {
    nbp_text json = {0};
    assert_true(nbp_disk_read("../../files/format_1.nbprof", NBP_FILE_MOST_BYTES, &json, NULL));
    return json;
}

/* From a block of exactly this size, so that the sanitizer sees a read past its end. */
static nbp_profile *read_exactly(const char *json, size_t size_bytes, nbp_error *error) {
    char *block = malloc(size_bytes + !size_bytes);
    memcpy(block, json, size_bytes);
    nbp_profile *profile = nbp_profile_read(block, size_bytes, error);
    free(block);
    return profile;
}

static void every_truncation_is_called_one(void **state) {
    (void)state;
    nbp_text json = sample();
    for (size_t size_bytes = 1; size_bytes < json.size_bytes - 1; size_bytes++) {
        nbp_error error = {0};
        assert_null(read_exactly(json.bytes, size_bytes, &error));
        assert_string_equal(error.message, "it is truncated");
    }
    nbp_text_free(&json);
}

static void export_all(const nbp_profile *profile) {
    for (const nbp_format *format = nbp_formats; format->name; format++) {
        char *views = strdup(format->views), *rest = views;
        for (const char *view; format->write && (view = strsep(&rest, " "));) {
            nbp_text out = {0};
            nbp_error error = {0};
            bool done = nbp_export(profile, format->name, view, &out, &error);
            assert_true(done || error.kind == NBP_ERROR_VALUE);
            nbp_text_free(&out);
        }
        free(views);
    }
}

static void use(const nbp_profile *damaged, const nbp_profile *whole) {
    nbp_profile *merged = nbp_profile_merge((const nbp_profile *[]){damaged, whole}, 2, NULL);
    nbp_text json = {0};
    assert_true(nbp_profile_write(merged, &json, NULL));
    nbp_profile *again = nbp_profile_read(json.bytes, json.size_bytes, NULL);
    assert_non_null(again);
    export_all(damaged);
    export_all(again);
    nbp_profile_destroy(&again);
    nbp_profile_destroy(&merged);
    nbp_text_free(&json);
}

static void a_changed_byte_is_refused_or_harmless(void **state) {
    (void)state;
    static const char changes[] = "09-\"x]{\\\xff";
    nbp_text json = sample();
    nbp_profile *whole = nbp_profile_read(json.bytes, json.size_bytes, NULL);
    size_t accepted = 0;
    for (size_t at = 0; at < json.size_bytes; at++) {
        char original = json.bytes[at];
        json.bytes[at] = changes[at % sizeof changes];
        nbp_error error = {0};
        nbp_profile *damaged = read_exactly(json.bytes, json.size_bytes, &error);
        assert_int_equal(error.kind, damaged ? NBP_OK : NBP_ERROR_VALUE);
        if (damaged) {
            use(damaged, whole);
            accepted++;
        }
        nbp_profile_destroy(&damaged);
        json.bytes[at] = original;
    }
    assert_in_range(accepted, 100, json.size_bytes - 100);
    nbp_profile_destroy(&whole);
    nbp_text_free(&json);
}

static void bytes_that_are_not_utf8_are_saved_as_replacements(void **state) {
    (void)state;
    nbp_profile *profile = nbp_profile_new(NULL);
    nbp_profile_note(profile, "a\xe5\x90 \xed\xa0\x80\xf0\x9f\x99\x82");
    nbp_text json = {0};
    assert_true(nbp_profile_write(profile, &json, NULL));
    nbp_profile *again = nbp_profile_read(json.bytes, json.size_bytes, NULL);
    assert_string_equal(again->notes.items[0], "a\ufffd\ufffd \ufffd\ufffd\ufffd\U0001f642");
    nbp_profile_destroy(&again);
    nbp_profile_destroy(&profile);
    nbp_text_free(&json);
}

#define ON_LINES(id, name, unit, rule, scope, lines, ...) NBP_IF_##lines(count--;)
#define ON_FUNCTIONS(id, name, unit, rule, scope, lines, functions, ...)                           \
    NBP_IF_##functions(count--;)

/* Lines and functions have room for every figure, also for one that only the other has. */
static size_t unused_figures(const nbp_table *table) {
    size_t count = NBP_FIGURE_COUNT;
    if (table->fields == nbp_table_named("lines")->fields) {
        NBP_FIGURES(ON_LINES)
    } else if (table == nbp_table_named("functions")) {
        NBP_FIGURES(ON_FUNCTIONS)
    } else {
        count = 0;
    }
    return count;
}

static void the_schema_covers_every_member_of_every_row(void **state) {
    (void)state;
    for (const nbp_table *table = nbp_profile_tables; table->name; table++) {
        size_t size_bytes = unused_figures(table) * sizeof(int64_t);
        for (const nbp_field *field = table->fields; field->name; field++) {
            size_bytes += field->is_string ? sizeof(char *) : sizeof(int64_t);
            assert_true(!field->link || nbp_table_named(field->link) <= table);
        }
        assert_int_equal(size_bytes, table->row_bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_truncation_is_called_one),
        cmocka_unit_test(a_changed_byte_is_refused_or_harmless),
        cmocka_unit_test(bytes_that_are_not_utf8_are_saved_as_replacements),
        cmocka_unit_test(the_schema_covers_every_member_of_every_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
