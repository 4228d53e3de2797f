/* Renders random profiles in every way, chiefly for the sanitizers to watch. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>
#include <string.h>

#include "magics/report/format/glyphs.h"
#include "magics/report/report.h"
#include "tracer/profile/schema.h"

static int64_t below(int64_t end) {
    return end > 0 ? lrand48() % end : NBP_NONE;
}

static int64_t any_figure(void) {
    static const int64_t odd[] = {NBP_NONE, 0, 1, INT64_C(1) << 52};
    return below(3) ? below(50000000) : odd[below(NBP_COUNT(odd))];
}

static const char *any_string(nbp_profile *profile) {
    static const char *const strings[] = {
        "",
        "call",
        "kernel",
        "<cell>",
        "Linear(weight=float32[4])",
        "    名前 = '<script>'",
        "a\nb\n\nc\nd\ne\nf",
        "\033[2J\001\002\003\004\xff",
        "/lib/python3.13/site-packages/a.py",
        "a_name_that_goes_on_and_on_for_much_longer_than_any_narrow_terminal_has_room_for_at_all",
    };
    return nbp_profile_keep(profile, strings[below(NBP_COUNT(strings))]);
}

static void fill(nbp_profile *profile, const nbp_table *table, const nbp_field *field, size_t at,
                 void *row) {
    if (field->is_string) {
        *nbp_field_string(field, row) = field->is_optional && below(2) ? NULL : any_string(profile);
    } else if (field->link) {
        const nbp_table *linked = nbp_table_named(field->link);
        size_t count = linked == table ? at : nbp_table_rows(linked, profile)->count;
        *nbp_field_number(field, row) =
            field->is_optional && !below(4) ? NBP_NONE : below((int64_t)count);
    } else {
        *nbp_field_number(field, row) = any_figure();
    }
}

static bool can_have_rows(const nbp_profile *profile, const nbp_table *table) {
    for (const nbp_field *field = table->fields; field->name; field++) {
        if (field->link && !field->is_optional &&
            !nbp_table_rows(nbp_table_named(field->link), profile)->count) {
            return false;
        }
    }
    return true;
}

static nbp_profile *any_rank(void) {
    nbp_profile *profile = nbp_profile_new(NULL);
    assert_non_null(profile);
    for (const nbp_field *field = nbp_profile_fields; field->name; field++) {
        *nbp_field_number(field, profile) = any_figure();
    }
    profile->wall_ns = 1 + below(1000000000);
    for (const nbp_table *table = nbp_profile_tables; table->name; table++) {
        size_t count = below(3) && can_have_rows(profile, table) ? (size_t)below(90) : 0;
        for (size_t at = 0; at < count; at++) {
            void *row = nbp_profile_add_at(profile, table->offset);
            for (const nbp_field *field = table->fields; field->name; field++) {
                fill(profile, table, field, at, row);
            }
        }
    }
    nbp_profile_note(profile, "%s", any_string(profile));
    return profile;
}

static nbp_profile *any_profile(void) {
    nbp_profile *profile = any_rank();
    for (int64_t ranks = below(6) - 3; ranks > 0; ranks--) {
        *nbp_array_push(&profile->per_rank) = any_rank();
    }
    return profile;
}

static bool any_tokens(void *context, const char *source, size_t size_bytes, char *kinds) {
    (void)context;
    for (size_t at = 0; at < size_bytes; at++) {
        kinds[at] = source[at] == 'a' ? 'k' : ' ';
    }
    return true;
}

static nbp_report_request any_request(void) {
    return (nbp_report_request){
        .format = below(2) ? NBP_FORMAT_TEXT : NBP_FORMAT_PAGE,
        .view = (nbp_report_view)below(NBP_SHOW_SUMMARY + 1),
        .order = (nbp_report_order)below(NBP_BY_NAME + 1),
        .limit = below(2) ? NBP_NONE : below(100),
        .depth = below(5) - 1,
        .min_share = (double)below(5) - 2,
        .width = below(4) ? (size_t)(10 + below(120)) : 0,
        .max_bytes = below(2) ? 0 : 40000,
        .highlight = any_tokens,
    };
}

/* Frees `out`. */
static void check(nbp_text *out, const nbp_report_request *request) {
    assert_false(out->failed);
    assert_in_range(out->size_bytes, 1, request->max_bytes ? request->max_bytes : SIZE_MAX);
    assert_null(strpbrk(out->bytes, "\033\001\002\003\004\xff"));
    if (request->format != NBP_FORMAT_TEXT) {
        assert_null(strstr(out->bytes, "'<script>"));
    }
    for (char *line = strtok(out->bytes, "\n");
         line && request->format == NBP_FORMAT_TEXT && request->width; line = strtok(NULL, "\n")) {
        assert_in_range(nbp_columns(line), 0, request->width);
    }
    nbp_text_free(out);
}

static void every_report_is_safe_and_fits(void **state) {
    (void)state;
    srand48(1);
    for (int round = 0; round < 100; round++) {
        nbp_profile *before = any_profile(), *after = any_profile();
        nbp_diff diff;
        assert_true(nbp_diff_profiles(&diff, before, after, NBP_USUAL_NOISE_PERCENT, NULL));
        for (int way = 0; way < 6; way++) {
            nbp_report_request request = any_request();
            nbp_text out = {0};
            nbp_render_profile(after, &request, &out);
            check(&out, &request);
            nbp_render_diff(&diff, &request, &out);
            check(&out, &request);
        }
        nbp_diff_free(&diff);
        nbp_profile_destroy(&before);
        nbp_profile_destroy(&after);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_report_is_safe_and_fits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
