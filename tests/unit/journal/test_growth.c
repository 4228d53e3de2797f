#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tracer/journal/growth.h"

enum {
    SECOND_NS = 1000000000
};

static const nbp_grower waiting = {0}, filling = {.frame = 1, .row = 7},
                        freeing = {.frame = 2, .row = 8};

static void memory_that_is_used_again_counts_once(void **state) {
    (void)state;
    nbp_growth growth = {.high_bytes = 100};
    for (int64_t pass = 0; pass < 1000; pass++) {
        nbp_growth_note(&growth, pass, 100, filling);
        nbp_growth_note(&growth, pass, 600, filling);
        nbp_growth_note(&growth, pass, 100, freeing);
    }
    assert_int_equal(growth.count, 1);
    assert_int_equal(growth.growers[0].row, filling.row);
    assert_int_equal(growth.growers[0].size_bytes, 500);
}

static void a_rise_between_waits_goes_to_a_line_that_computes_soon(void **state) {
    (void)state;
    nbp_growth growth = {0};
    nbp_growth_note(&growth, 1, 300, waiting);
    nbp_growth_note(&growth, 2, 300, filling);
    nbp_growth_note(&growth, 3, 300, waiting);
    nbp_growth_note(&growth, 4, 900, waiting);
    nbp_growth_note(&growth, 2 * (int64_t)SECOND_NS, 900, freeing);
    assert_int_equal(growth.count, 1);
    assert_int_equal(growth.growers[0].size_bytes, 300);
}

static void a_late_large_line_comes_first(void **state) {
    (void)state;
    nbp_growth growth = {0};
    for (uint32_t row = 1; row <= 100; row++) {
        nbp_growth_note(&growth, 0, (int64_t)row * 10, (nbp_grower){.frame = row, .row = row + 10});
    }
    nbp_growth_note(&growth, 0, 1000, filling);
    nbp_growth_note(&growth, 0, 5000, filling);
    assert_int_equal(growth.count, NBP_MOST_GROWERS);
    assert_int_equal(growth.growers[0].row, filling.row);
    assert_int_equal(growth.growers[0].size_bytes, 4000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_that_is_used_again_counts_once),
        cmocka_unit_test(a_rise_between_waits_goes_to_a_line_that_computes_soon),
        cmocka_unit_test(a_late_large_line_comes_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
