/* The rules of the table of figures, and the way from a collector's sites to a row. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

#include "tracer/profile/diff.h"
#include "tracer/recording/tally.h"

static void each_rule_combines_in_its_own_way(void **state) {
    (void)state;
    assert_int_equal(nbp_combine(NBP_FIELD_SUM, 3, 4), 7);
    assert_int_equal(nbp_combine(NBP_FIELD_MAXIMUM, 3, 4), 4);
    assert_int_equal(nbp_combine(NBP_FIELD_MAXIMUM, 4, 3), 4);
    assert_int_equal(nbp_combine(NBP_FIELD_ERROR, 3, 4), 5);
    assert_int_equal(nbp_combine(NBP_FIELD_INSTANT, -3, 4), -3);
}

static void a_figure_is_missing_only_if_both_are(void **state) {
    (void)state;
    for (nbp_field_role rule = NBP_FIELD_SUM; rule <= NBP_FIELD_ERROR; rule++) {
        assert_int_equal(nbp_combine(rule, NBP_NONE, 0), 0);
        assert_int_equal(nbp_combine(rule, 4, NBP_NONE), 4);
        assert_int_equal(nbp_combine(rule, NBP_NONE, NBP_NONE), NBP_NONE);
    }
}

static void noise_has_a_floor_that_suits_the_unit(void **state) {
    (void)state;
    nbp_diff diff = {.noise_percent = 25};
    assert_int_equal(nbp_diff_noise(&diff, NBP_IN_COUNT, 100, 400), 100);
    assert_int_equal(nbp_diff_noise(&diff, NBP_IN_BYTES, 100, 400), 100 + NBP_NOISE_FLOOR_BYTES);
    assert_int_equal(nbp_diff_noise(&diff, NBP_IN_NS, 100, 400), 100 + NBP_NOISE_FLOOR_NS);
}

static void a_collectors_figures_reach_a_row_by_their_scope(void **state) {
    (void)state;
    nbp_site caller = nbp_site_of(1, 0, 0), callee = nbp_site_of(2, 0, 0);
    nbp_site_figures given = {0};
    nbp_site_figures_declare(&given, NBP_FIGURE_DEVICE);
    nbp_site_figures_declare(&given, NBP_FIGURE_SELF_DEVICE);
    nbp_site_figures_declare(&given, NBP_FIGURE_WAIT);
    assert_true(nbp_site_figures_add(&given, caller, NBP_FIGURE_DEVICE, 1));
    assert_true(nbp_site_figures_add(&given, caller, NBP_FIGURE_DEVICE, 2));
    assert_true(nbp_site_figures_add(&given, callee, NBP_FIGURE_DEVICE, 40));
    assert_true(nbp_site_figures_add(&given, callee, NBP_FIGURE_SELF_DEVICE, 40));
    assert_true(nbp_site_figures_add(&given, caller, NBP_FIGURE_WAIT, 500));
    nbp_outcome outcome = {.ns_per_tick = 1, .figures = &given};
    const int64_t ticks[] = {0, 0, 100, 0, 200, 0}; /* each bucket has two strata */
    nbp_tally *tallies = nbp_tally_buckets(&(nbp_shares){0}, ticks, 3, nbp_site_chain, &outcome);
    assert_non_null(tallies);
    nbp_tally total = tallies[1];
    nbp_tally_add(&total, &tallies[2]);

    nbp_figures row = nbp_tally_figures(&tallies[1], &total, 0, &outcome);
    assert_int_equal(row.total_ns, 300);
    assert_int_equal(row.device_ns, 43);
    assert_int_equal(row.self_device_ns, 0);
    assert_int_equal(row.wait_ns, 100);
    assert_int_equal(row.await_ns, NBP_NONE);
    free(tallies);
    nbp_site_figures_free(&given);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rule_combines_in_its_own_way),
        cmocka_unit_test(a_figure_is_missing_only_if_both_are),
        cmocka_unit_test(noise_has_a_floor_that_suits_the_unit),
        cmocka_unit_test(a_collectors_figures_reach_a_row_by_their_scope),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
