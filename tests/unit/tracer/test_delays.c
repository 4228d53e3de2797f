/* How much of other threads' probes comes off a wait, for samples and times that are given. */
#include "tracer/sampling/delays.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void a_wait_for_a_lock_loses_the_share_in_which_it_was_seen(void **state) {
    (void)state;
    nbp_delay delay = {.seen_ticks = 100, .lock_ticks = 100};
    assert_int_equal(nbp_delay_settle(&delay, 0, 400, 1000), 400);
    delay.seen_ticks = 100;
    delay.lock_ticks = 25;
    assert_int_equal(nbp_delay_settle(&delay, 0, 800, 2000), 100);
    /* Without new samples, the last share holds. */
    assert_int_equal(nbp_delay_settle(&delay, 0, 1000, 3000), 50);
    assert_int_equal(delay.ticks, 550);
}

static void a_sleep_loses_nothing(void **state) {
    (void)state;
    nbp_delay delay = {.seen_ticks = 100, .lock_share = 1};
    assert_int_equal(nbp_delay_settle(&delay, 10, 400, 1000), 0);
}

static void a_short_wait_for_the_gil_loses_the_probes(void **state) {
    (void)state;
    nbp_delay delay = {.seen_ticks = 100, .gil_ticks = 100, .switch_ticks = 5000};
    assert_int_equal(nbp_delay_settle(&delay, 0, 400, 4999), 400);
}

static void a_wait_for_the_switch_interval_keeps_its_time_until_a_join(void **state) {
    (void)state;
    nbp_delay delay = {.seen_ticks = 5000, .gil_ticks = 5000, .switch_ticks = 5000, .rivals = 1};
    assert_int_equal(nbp_delay_settle(&delay, 30, 2000, 5000), 30);
    delay.seen_ticks = delay.lock_ticks = 100;
    delay.left_ticks = 5000;
    assert_int_equal(nbp_delay_settle(&delay, 30, 2500, 15000), 500 + 1970);
}

static void a_long_wait_that_no_sample_saw_is_like_the_last(void **state) {
    (void)state;
    nbp_delay delay = {.gil_share = 1, .switch_ticks = 5000, .rivals = 1};
    assert_int_equal(nbp_delay_settle(&delay, 30, 2000, 5000), 30);
}

static void many_waits_between_two_probes_are_not_one_long_wait(void **state) {
    (void)state;
    nbp_delay delay = {
        .seen_ticks = 400000, .gil_ticks = 400000, .switch_ticks = 5000, .rivals = 1};
    assert_int_equal(nbp_delay_settle(&delay, 700, 50000, 400000), 4 * 700);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_for_a_lock_loses_the_share_in_which_it_was_seen),
        cmocka_unit_test(a_sleep_loses_nothing),
        cmocka_unit_test(a_short_wait_for_the_gil_loses_the_probes),
        cmocka_unit_test(a_wait_for_the_switch_interval_keeps_its_time_until_a_join),
        cmocka_unit_test(a_long_wait_that_no_sample_saw_is_like_the_last),
        cmocka_unit_test(many_waits_between_two_probes_are_not_one_long_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
