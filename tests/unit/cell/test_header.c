#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "magics/cell/header.h"
#include "magics/cell/variables.h"
#include "tests/unit/cell/interpreter_double.h"

static void assert_text(nbp_text *text, const char *expected) {
    assert_string_equal(nbp_text_string(text), expected);
    nbp_text_free(text);
}

static void assert_magics(const nbp_magics *magics, const char *expected) {
    nbp_text listed = {0};
    for (size_t at = 0; at < magics->count; at++) {
        const nbp_magic *magic = &magics->items[at];
        nbp_text_format(&listed, "%s(%s)", magic->name, nbp_text_string(&magic->line));
    }
    assert_text(&listed, expected);
}

static nbp_translation translate(const char *text, size_t lines_above) {
    nbp_translation made = {0};
    assert_true(nbp_translate(&made, nbp_span_of(text), lines_above, &interpreter_double, NULL));
    return made;
}

static void check(const char *text, size_t lines_above, const char *python, const char *magics) {
    nbp_translation made = translate(text, lines_above);
    assert_text(&made.python, python);
    assert_magics(&made.magics, magics);
    nbp_translation_free(&made);
}

static void magics_become_comments_on_their_lines(void **state) {
    (void)state;
    check("%%profile  -q \r\n \n%%line_profile\na\nb\n", 0,
          "#nbprof %%profile  -q \r\n\n#nbprof %%line_profile\na\nb\n",
          "profile(-q)line_profile()");
    check("\n%%profile\na\nb\n", 0, "#nbprof\n#nbprof %%profile\na\nb\n", "profile()");
    check("%%profile\xc2\xa0-q\na\nb\n", 0, "#nbprof %%profile\xc2\xa0-q\na\nb\n", "profile(-q)");
    check("a\nb\n", 2, "#nbprof\n\na\nb\n", "");
}

static void pasted_code_is_cleaned(void **state) {
    (void)state;
    check(">>> %%profile\n>>> a\n>>> b\n", 0, "#nbprof %%profile\na\nb\n", "profile()");
}

static void a_lone_or_continued_line_is_translated_early(void **state) {
    (void)state;
    check("%%profile\npwd\n", 0, "#nbprof %%profile\n<pwd\n>", "profile()");
    check("%%profile\n!a \\\nb\n", 0, "#nbprof %%profile\n<!a \\\nb\n>", "profile()");
}

static void a_body_without_code(void **state) {
    (void)state;
    check("%%profile\n # soon\n", 0, "#nbprof %%profile\n # soon\npass\n", "profile()");
    check("%%profile\n%%line_profile -q\n\n", 0,
          "get_ipython().run_cell_magic('line_profile', '', '')\n", "");
}

static void another_magic_becomes_a_call(void **state) {
    (void)state;
    nbp_translation made = translate("%%profile\n%%profile_memory a b\nc\n", 0);
    assert_text(&made.python, "#nbprof %%profile\n"
                              "get_ipython().run_cell_magic('profile_memory', 'a b', 'c\n')\n");
    assert_text(&made.other_magic, "profile_memory");
    nbp_translation_free(&made);
    check("%%profile\n%%time?\n", 0, "#nbprof %%profile\n<%%time?\n>", "profile()");
}

static void only_time_lets_magics_share_a_recording(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"%%profile\n%%time\n%%line_profile -q\n%%time\n%%profile\na\n",
         "line_profile(-q)profile()"},
        {"%%profile\n%%capture\n%%line_profile\na\n", ""},
        {"%%profile\n%%time\n%%time\n%%line_profile\na\n", ""},
        {"%%profile\n%%time\n%%line_profile\n", ""},
        {"%%time\n%%line_profile\na\n", ""},
    };
    for (size_t at = 0; at < NBP_COUNT(cases); at++) {
        nbp_translation made = translate(cases[at][0], 0);
        assert_magics(&made.magics_below, cases[at][1]);
        nbp_translation_free(&made);
    }
}

static void variables_are_filled_in_among_the_options_only(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"-o $path -T {path}.txt -D ${path}", "-o my\\ \\#1 -T my\\ \\#1.txt -D my\\ \\#1"},
        {"-o \"$path\" -T '$path'", "-o \"my\\ \\#1\" -T '$path'"},
        {"-o $paths -T {path", "-o $paths -T {path"},
        {"-q print({path})", "-q print({path})"},
        {"-q # $path", "-q # $path"},
        {"{path}", "{path}"},
    };
    for (size_t at = 0; at < NBP_COUNT(cases); at++) {
        nbp_text out = {0};
        assert_true(
            nbp_expand_variables(nbp_span_of(cases[at][0]), &interpreter_double, &out, NULL));
        assert_text(&out, cases[at][1]);
    }
}

static bool refuse(void *context, nbp_span text, nbp_text *out, nbp_error *error) {
    (void)context, (void)text, (void)out;
    return nbp_fail(error, NBP_ERROR_VALUE, "refused");
}

static void the_interpreters_failure_is_passed_on(void **state) {
    (void)state;
    nbp_interpreter failing = interpreter_double;
    failing.clean = refuse;
    nbp_translation made = {0};
    nbp_error error = {0};
    assert_false(nbp_translate(&made, nbp_span_of("%%profile -q\na\n"), 0, &failing, &error));
    assert_string_equal(error.message, "refused");
    nbp_translation_free(&made);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(magics_become_comments_on_their_lines),
        cmocka_unit_test(pasted_code_is_cleaned),
        cmocka_unit_test(a_lone_or_continued_line_is_translated_early),
        cmocka_unit_test(a_body_without_code),
        cmocka_unit_test(another_magic_becomes_a_call),
        cmocka_unit_test(only_time_lets_magics_share_a_recording),
        cmocka_unit_test(variables_are_filled_in_among_the_options_only),
        cmocka_unit_test(the_interpreters_failure_is_passed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
