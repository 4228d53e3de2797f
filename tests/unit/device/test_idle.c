/* Scripted samples and work give exact idle times. */
#include "recorder.h"

#include "tracer/device/idle.h"

static nbp_idle *idle;
static nbp_idle_times times;
static const char gpu, other_gpu;

static int set_up(void **state) {
    (void)state;
    idle = nbp_idle_new();
    return !idle;
}

static int tear_down(void **state) {
    (void)state;
    nbp_idle_destroy(&idle);
    nbp_array_free(&times);
    return 0;
}

/* A sample at the end of each 10 ns. */
static void stay(nbp_site site, int64_t start_ns, int64_t end_ns) {
    for (; start_ns < end_ns; start_ns += 10) {
        nbp_idle_add_sample(idle, site, start_ns + 10, 10);
    }
}

static int64_t idle_at(nbp_site site) {
    times.count = 0;
    assert_true(nbp_idle_sum(idle, &times));
    for (size_t at = 0; at < times.count; at++) {
        if (times.items[at].site == site) {
            return times.items[at].idle_ns;
        }
    }
    return 0;
}

static void without_work_there_is_no_answer(void **state) {
    (void)state;
    stay(1, 0, 100);
    assert_false(nbp_idle_sum(idle, &times));
}

static void work_may_overlap_and_come_in_any_order(void **state) {
    (void)state;
    stay(0, 0, 100);
    stay(2, 100, 200);
    stay(0, 200, 300);
    nbp_idle_add_work(idle, &gpu, 155, 235);
    nbp_idle_add_work(idle, &gpu, 125, 175);
    assert_int_equal(idle_at(0), 170);
    assert_int_equal(idle_at(2), 20);
}

static void work_may_come_before_the_samples_that_it_covers(void **state) {
    (void)state;
    stay(1, 0, 50);
    nbp_idle_add_work(idle, &gpu, 35, 65);
    nbp_idle_add_work(idle, &gpu, 85, 105);
    stay(1, 50, 200);
    assert_int_equal(idle_at(1), 150);
}

static void any_device_that_was_used_can_be_the_idle_one(void **state) {
    (void)state;
    stay(1, 0, 100);
    nbp_idle_add_work(idle, &gpu, 5, 105);
    assert_int_equal(idle_at(1), 0);
    nbp_idle_add_work(idle, &other_gpu, 5, 35);
    assert_int_equal(idle_at(1), 70);
}

/* Each step has 300 ns on a line that starves the device, 100 ns on one that overlaps with it, and
 * 400 ns on one that does so for a quarter of that in the first half of the run. */
static void a_long_run_stays_small_and_right_though_all_work_comes_last(void **state) {
    (void)state;
    const int64_t steps = 20000, step_ns = 800;
    stay(9, -10, 0);
    for (int64_t start_ns = 0; start_ns < steps * step_ns; start_ns += step_ns) {
        stay(1, start_ns, start_ns + 300);
        stay(2, start_ns + 300, start_ns + 400);
        stay(3, start_ns + 400, start_ns + step_ns);
        assert_true(nbp_idle_sample_count(idle) <= NBP_IDLE_SAMPLES);
    }
    for (int64_t step = 0; step < steps; step++) {
        int64_t start_ns = step * step_ns + 305;
        nbp_idle_add_work(idle, &gpu, start_ns, start_ns + (step < steps / 2 ? 200 : 100));
    }
    assert_int_equal(idle_at(9), 10);
    assert_int_equal(idle_at(1), steps * 300);
    assert_int_equal(idle_at(2), 0);
    assert_in_range(idle_at(3), steps * 345, steps * 355);
}

static void each_of_very_many_sites_keeps_its_time(void **state) {
    (void)state;
    const int64_t sites = 2 * (int64_t)NBP_IDLE_SAMPLES;
    for (int64_t at = 0; at < 3 * sites; at++) {
        stay((nbp_site)(at % sites), 10 * at, 10 * at + 10);
    }
    nbp_idle_add_work(idle, &gpu, 0, 1);
    assert_int_equal(idle_at(7), 30);
    assert_int_equal(times.count, sites);
}

/* The device's clock is far behind, and over 100 s it gains 10 ms. */
static void a_ledger_follows_a_clock_that_drifts(void **state) {
    (void)state;
    const int64_t second_ns = 1000000000, ms_ns = 1000000, base_ns = 500 * second_ns;
    nbp_ledger *ledger = nbp_ledger_new("test", "queue", test_host, 0);
    nbp_ledger_report_work_to(ledger, idle);
    nbp_span span = {.name = "kernel", .device = nbp_ledger_add_device(ledger, 1, "GPU")};
    for (int64_t step = 0; step < 100; step++) {
        int64_t host_ns = base_ns + step * second_ns;
        span.start_ns = step * (second_ns + ms_ns / 10);
        span.end_ns = span.start_ns + 2 * ms_ns;
        nbp_idle_add_sample(idle, 1, host_ns + ms_ns, ms_ns);
        nbp_idle_add_sample(idle, 2, host_ns + 3 * ms_ns, 2 * ms_ns);
        nbp_ledger_align(span.device, host_ns, span.start_ns);
        nbp_ledger_align(span.device, host_ns - 5 * ms_ns, span.start_ns); /* a loose pair */
        nbp_ledger_add_span(ledger, &span);
    }
    nbp_ledger_destroy(&ledger);
    assert_int_equal(idle_at(1), 0);
    assert_int_equal(idle_at(2), 200 * ms_ns);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(without_work_there_is_no_answer),
        TEST(work_may_overlap_and_come_in_any_order),
        TEST(work_may_come_before_the_samples_that_it_covers),
        TEST(any_device_that_was_used_can_be_the_idle_one),
        TEST(a_long_run_stays_small_and_right_though_all_work_comes_last),
        TEST(each_of_very_many_sites_keeps_its_time),
        TEST(a_ledger_follows_a_clock_that_drifts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
