#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "magics/cell/line_map.h"
#include "magics/cell/stacking.h"

static nbp_spans split(const char *string) {
    nbp_spans lines = {0};
    for (nbp_span rest = nbp_span_of(string); !nbp_span_is_empty(rest);) {
        *nbp_array_push(&lines) = nbp_take_line(&rest);
    }
    return lines;
}

static void check_numbers(const char *python_text, const char *typed_text, size_t first,
                          size_t second) {
    nbp_spans python = split(python_text), typed = split(typed_text);
    size_t numbers[2];
    assert_int_equal(python.count, 2);
    nbp_line_map_numbers(&python, &typed, numbers);
    assert_int_equal(numbers[0], first);
    assert_int_equal(numbers[1], second);
    nbp_array_free(&python);
    nbp_array_free(&typed);
}

static void lines_end_where_python_ends_them(void **state) {
    (void)state;
    nbp_spans lines = split("a\r\nb\rc\fd\xe2\x80\xa8\n\ne");
    const char *const expected[] = {"a\r\n", "b\r", "c\fd\xe2\x80\xa8\n", "\n", "e"};
    assert_int_equal(lines.count, NBP_COUNT(expected));
    for (size_t at = 0; at < NBP_COUNT(expected); at++) {
        assert_true(nbp_span_equals(lines.items[at], nbp_span_of(expected[at])));
    }
    nbp_array_free(&lines);
}

static void dropped_and_joined_lines_are_skipped(void **state) {
    (void)state;
    check_numbers("system('ls a')\nn = 1\n", " \n!ls \\\na\nn = 1\n", 2, 4);
    check_numbers("n = \\\n1\n", "n = \\\n1\n", 1, 2);
    check_numbers("#nbprof\n#nbprof %%profile\n", "\n%%profile\n", 1, 2);
}

static void aligning_puts_joined_lines_back(void **state) {
    (void)state;
    nbp_spans python = split("\nsystem('a b c')\nn\n"), typed = split("\n!a \\\nb \\\nc\nn\n");
    nbp_text out = {0};
    nbp_line_map_align(&python, &typed, &out);
    assert_string_equal(out.bytes, "\nsystem('a b c')\n\n\nn\n");
    nbp_text_free(&out);
    nbp_array_free(&python);
    nbp_array_free(&typed);
}

static size_t lines_above(const char *body, const char *cell) {
    return nbp_lines_above(nbp_span_of(body), nbp_span_of(cell));
}

static void a_body_is_found_at_the_end_of_its_cell(void **state) {
    (void)state;
    assert_int_equal(lines_above("\na\nb\n", "\n  %%time\n\n  a\n  b\n\n"), 3);
    assert_int_equal(lines_above("a\n", "%%time\na\nb\n"), 0);
    assert_int_equal(lines_above("b\n", "a\nb\n"), 0);
    assert_int_equal(lines_above("%%time\na\n", "%%time\na\n"), 0);
    assert_int_equal(lines_above("\n", "%%time\na\n"), 0);
}

static void a_cell_from_the_history_gets_its_magics_back(void **state) {
    (void)state;
    nbp_text out = {0};
    assert_false(nbp_restore_magics(nbp_span_of("# %%profile\n#nbprof %%profile\n"), &out));
    assert_true(nbp_restore_magics(nbp_span_of("#nbprof %%profile\n#nbprof %%time\na\n"), &out));
    assert_string_equal(out.bytes, "%%profile\n%%time\na\n");
    nbp_text_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_end_where_python_ends_them),
        cmocka_unit_test(dropped_and_joined_lines_are_skipped),
        cmocka_unit_test(aligning_puts_joined_lines_back),
        cmocka_unit_test(a_body_is_found_at_the_end_of_its_cell),
        cmocka_unit_test(a_cell_from_the_history_gets_its_magics_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
