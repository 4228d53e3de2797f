/* When the sampler takes its samples, for costs that are given. */
#include "tracer/sampling/pace.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const int64_t US = 1000, MS = 1000000, SECOND = 1000000000;

typedef struct {
    nbp_pace pace;
    int64_t elapsed_ns, samples, longest_rest_ns;
} run;

static run new_run(void) {
    return (run){.pace = {.interval_ns = MS, .ramp = 10, .rest_per_cost = 100}};
}

/* Counts the samples from now until `end_ns`, and finds their longest rest. */
static void go_on(run *so_far, int64_t end_ns, int64_t cost_ns) {
    so_far->samples = so_far->longest_rest_ns = 0;
    for (; so_far->elapsed_ns < end_ns; so_far->samples++) {
        int64_t rest_ns = nbp_pace_rest_ns(&so_far->pace, so_far->elapsed_ns, cost_ns);
        so_far->elapsed_ns += cost_ns + rest_ns;
        if (rest_ns > so_far->longest_rest_ns) {
            so_far->longest_rest_ns = rest_ns;
        }
    }
}

static void cheap_samples_slow_to_the_interval(void **state) {
    (void)state;
    run cheap = new_run();
    go_on(&cheap, MS, 0);
    assert_int_equal(cheap.samples, 10);
    go_on(&cheap, SECOND, 0);
    assert_int_equal(cheap.longest_rest_ns, MS);
}

static void dear_samples_keep_to_their_share(void **state) {
    (void)state;
    for (int64_t cost_ns = 20 * US; cost_ns <= 20 * MS; cost_ns *= 10) {
        run dear = new_run();
        go_on(&dear, 100 * SECOND, cost_ns);
        go_on(&dear, 1100 * SECOND, cost_ns);
        assert_in_range(dear.samples * cost_ns, 9 * SECOND, 11 * SECOND);
    }
}

static void a_larger_share_avoids_long_rests(void **state) {
    (void)state;
    const int64_t costs_ns[] = {100 * US, 400 * US, 2 * MS},
                  rests_ns[] = {10 * MS, 25 * MS, 100 * MS};
    for (size_t at = 0; at < 3; at++) {
        run dear = new_run();
        dear.pace.least_rest_per_cost = 50;
        go_on(&dear, 100 * SECOND, costs_ns[at]);
        assert_in_range(dear.longest_rest_ns, rests_ns[at] - 10 * US, rests_ns[at]);
    }
}

static void the_second_half_of_a_short_run_is_sampled_too(void **state) {
    (void)state;
    for (int64_t length_ns = 2 * MS; length_ns < 100 * MS; length_ns += MS) {
        run brief = new_run();
        go_on(&brief, length_ns / 2, 80 * US);
        go_on(&brief, length_ns, 80 * US);
        assert_in_range(brief.samples, 1, 8);
        assert_in_range(brief.longest_rest_ns, 1, length_ns / 3);
    }
}

static void one_stalled_sample_leaves_no_long_gap(void **state) {
    (void)state;
    run stalled = new_run();
    go_on(&stalled, SECOND, 40 * US);
    nbp_pace_rest_ns(&stalled.pace, stalled.elapsed_ns, 10 * MS);
    go_on(&stalled, 2 * SECOND, 40 * US);
    assert_in_range(stalled.longest_rest_ns, 4 * MS, 5 * MS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cheap_samples_slow_to_the_interval),
        cmocka_unit_test(dear_samples_keep_to_their_share),
        cmocka_unit_test(a_larger_share_avoids_long_rests),
        cmocka_unit_test(the_second_half_of_a_short_run_is_sampled_too),
        cmocka_unit_test(one_stalled_sample_leaves_no_long_gap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
