#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/json_write.h"
#include "base/utf8.h"

/* Jansson is the judge: it must read every result, and give valid text back unchanged. */
static void quotes_any_bytes(void **state) {
    (void)state;
    static const char *const pieces[] = {"a",
                                         "0123456789abcdefg",
                                         "\"",
                                         "\\",
                                         "\n",
                                         "\x01",
                                         "\x7f",
                                         "\xc3\xa9",
                                         "\xe2\x82\xac",
                                         "\xf0\x9f\x98\x80",
                                         "\x80",
                                         "\xc0\x80",
                                         "\xed\xa0\x80",
                                         "\xf4\x90\x80\x80",
                                         "\xe2\x82",
                                         "\xff"};
    unsigned seed = 1, valid_count = 0;
    for (int round = 0; round < 20000; round++) {
        nbp_text input = {0}, json = {0};
        for (int count = rand_r(&seed) % 12; count >= 0; count--) {
            nbp_text_add(&input, pieces[rand_r(&seed) % NBP_COUNT(pieces)]);
        }
        nbp_json_quote(&json, input.bytes, input.size_bytes);
        json_t *read = json_loads(json.bytes, JSON_DECODE_ANY, NULL),
               *valid = json_string(input.bytes);
        assert_non_null(read);
        if (valid) {
            assert_true(json_equal(read, valid));
            valid_count++;
        } else {
            assert_non_null(strstr(json.bytes, "\xef\xbf\xbd"));
        }
        json_decref(read);
        json_decref(valid);
        nbp_text_free(&input);
        nbp_text_free(&json);
    }
    assert_in_range(valid_count, 1000, 19000);
}

static void spells_escapes_for_messages_and_for_files(void **state) {
    (void)state;
    static const char input[] = "\t\n\x01\"\\\xe2\x82";
    nbp_text text = {0};
    nbp_json_quote(&text, input, sizeof input);
    nbp_json_add_string(&text, input);
    nbp_text_add_utf8(&text, input);
    assert_string_equal(text.bytes, "\"\\t\\n\\u0001\\\"\\\\\ufffd\ufffd\\u0000\""
                                    "\"\\u0009\\u000a\\u0001\\\"\\\\\ufffd\ufffd\""
                                    "\t\n\x01\"\\\ufffd\ufffd");
    nbp_text_free(&text);
}

static void finds_the_last_whole_character(void **state) {
    (void)state;
    static const size_t expected[] = {0, 1, 1, 1, 1, 5, 5, 7, 8};
    for (size_t size_bytes = 0; size_bytes < NBP_COUNT(expected); size_bytes++) {
        assert_int_equal(nbp_utf8_whole_bytes("a\xf0\x9f\x98\x80\xc3\xa9\xff", size_bytes),
                         expected[size_bytes]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(quotes_any_bytes),
                                       cmocka_unit_test(spells_escapes_for_messages_and_for_files),
                                       cmocka_unit_test(finds_the_last_whole_character)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
