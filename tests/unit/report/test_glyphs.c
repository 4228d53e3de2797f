#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "magics/report/format/glyphs.h"

static void controls_and_stray_bytes_become_escapes(void **state) {
    (void)state;
    assert_string_equal(nbp_show("a\033[2J\r\n", 80).text, "a\\x1b[2J\\x0d\\x0a");
    assert_string_equal(nbp_show("\xc2\x9b\xe2\x80\xa8", 80).text, "\\x9b\\u2028");
    assert_string_equal(nbp_show("\xff\xc0\x80\xe5\x90", 80).text, "\\xff\\xc0\\x80\\xe5\\x90");
    assert_string_equal(nbp_show("\xed\xa0\x80", 80).text, "\\xed\\xa0\\x80");
    assert_string_equal(nbp_show("a\tb", 80).text, "a   b");
    assert_string_equal(nbp_show(NULL, 80).text, "");
}

static void wide_and_combining_characters_are_measured(void **state) {
    (void)state;
    assert_int_equal(nbp_columns("名前e\xcc\x81"), 5);
    assert_int_equal(nbp_bytes_within("名前", 3), strlen("名"));
}

static void long_text_is_cut_between_characters(void **state) {
    (void)state;
    assert_string_equal(nbp_show("名前名前", 8).text, "名前名前");
    assert_string_equal(nbp_show("名前名前x", 8).text, "名前...");

    /* Combining marks take no columns, so only the buffer's size ends them. */
    char marks[9000] = "e";
    for (size_t at = 1; at + 2 < sizeof marks; at += 2) {
        marks[at] = '\xcc';
        marks[at + 1] = '\x81';
    }
    nbp_shown shown = nbp_show(marks, 80);
    assert_string_equal(shown.text + strlen(shown.text) - 5, "\xcc\x81...");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(controls_and_stray_bytes_become_escapes),
        cmocka_unit_test(wide_and_combining_characters_are_measured),
        cmocka_unit_test(long_text_is_cut_between_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
