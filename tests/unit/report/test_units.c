#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "magics/report/format/units.h"

static void times_have_three_digits_and_round_into_the_next_unit(void **state) {
    (void)state;
    assert_string_equal(nbp_as_time(999).text, "999 ns");
    assert_string_equal(nbp_as_time(1000).text, "1.00 µs");
    assert_string_equal(nbp_as_time(9996).text, "10.0 µs");
    assert_string_equal(nbp_as_time(999600).text, "1.00 ms");
    assert_string_equal(nbp_as_time(1054000000).text, "1.05 s");
    assert_string_equal(nbp_as_time(INT64_C(900000000000)).text, "15.0 min");
    assert_string_equal(nbp_as_time(INT64_MAX).text, "2562048 h");
}

static void bytes_count_in_thousands(void **state) {
    (void)state;
    assert_string_equal(nbp_as_bytes(999).text, "999 B");
    assert_string_equal(nbp_as_bytes(1000).text, "1.00 kB");
    assert_string_equal(nbp_as_bytes(999600).text, "1.00 MB");
    assert_string_equal(nbp_as_bytes(INT64_C(80) << 30).text, "85.9 GB");
    assert_string_equal(nbp_as_bytes(INT64_MAX).text, "9223372 TB");
}

static void counts_are_exact(void **state) {
    (void)state;
    assert_string_equal(nbp_as_count(999).text, "999");
    assert_string_equal(nbp_as_count(1000).text, "1,000");
    assert_string_equal(nbp_as_count(INT64_MAX).text, "9,223,372,036,854,775,807");
}

static void a_tiny_share_is_not_called_zero(void **state) {
    (void)state;
    assert_string_equal(nbp_as_share(1, 1000000).text, "<0.1%");
    assert_string_equal(nbp_as_share(0, 10).text, "0%");
    assert_string_equal(nbp_as_share(55, 1000).text, "5.5%");
    assert_string_equal(nbp_as_share(2, 3).text, "67%");
}

static void a_large_change_is_a_factor(void **state) {
    (void)state;
    assert_string_equal(nbp_as_change(1.14).text, "14% slower");
    assert_string_equal(nbp_as_change(0.85).text, "15% faster");
    assert_string_equal(nbp_as_change(0.5).text, "2.0× faster");
    assert_string_equal(nbp_as_change(40).text, "40× slower");
    assert_string_equal(nbp_as_growth(1.14).text, "14% more");
    assert_string_equal(nbp_as_growth(0.5).text, "2.0× less");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_have_three_digits_and_round_into_the_next_unit),
        cmocka_unit_test(bytes_count_in_thousands),
        cmocka_unit_test(counts_are_exact),
        cmocka_unit_test(a_tiny_share_is_not_called_zero),
        cmocka_unit_test(a_large_change_is_a_factor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
