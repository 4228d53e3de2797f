/* How samples divide measured time, and when a probe becomes hot. */
#include "tracer/sampling/budget.h"
#include "tracer/sampling/shares.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum {
    PLACES = 4
};

static void samples_divide_only_their_own_stratum(void **state) {
    (void)state;
    int64_t ticks[PLACES * 2] = {0};
    ticks[nbp_stratum_of(1, true)] = 1000;
    ticks[nbp_stratum_of(3, false)] = 70;
    nbp_shares shares = {0};
    nbp_shares_add(&shares, nbp_stratum_of(1, true), 1, 10);
    nbp_shares_add(&shares, nbp_stratum_of(1, true), 2, 10);
    nbp_shares_add(&shares, nbp_stratum_of(1, true), 2, 20);
    nbp_shares_add(&shares, nbp_stratum_of(3, false), 3, 500);
    nbp_estimate *estimates = nbp_shares_split(&shares, ticks, PLACES);
    assert_int_equal((int)estimates[1].ticks, 250);
    assert_int_equal((int)estimates[2].ticks, 750);
    assert_int_equal((int)estimates[2].variance, 25 * 25 * (10 * 10 + 20 * 20));
    assert_int_equal((int)(estimates[3].ticks + 0.5), 70);
    assert_int_equal((int)estimates[3].variance, 0);
    free(estimates);
    nbp_shares_free(&shares);
}

static void hot_time_without_samples_stays_put_and_is_unsure(void **state) {
    (void)state;
    int64_t ticks[PLACES * 2] = {0};
    ticks[nbp_stratum_of(2, true)] = 30;
    nbp_shares shares = {0};
    nbp_shares_add(&shares, nbp_stratum_of(2, true), NBP_IN_PROBE, 10);
    nbp_estimate *estimates = nbp_shares_split(&shares, ticks, PLACES);
    assert_int_equal((int)estimates[2].ticks, 30);
    assert_int_equal((int)estimates[2].variance, 900);
    free(estimates);
    nbp_shares_free(&shares);
}

static bool agree(void *context) {
    return *(bool *)context;
}

static void only_a_frequent_probe_over_budget_becomes_hot(void **state) {
    (void)state;
    bool can_sample = true;
    nbp_budget budget = {.limit_ticks = 1000, .start_sampling = agree, .context = &can_sample};
    int64_t now = 0;
    for (int run = 0; run < 1000; run++) {
        nbp_budget_spend(&budget, now += (int64_t)100 * NBP_BUDGET_SHARE, 100);
    }
    assert_false(nbp_budget_demotes(&budget, 1000));
    for (int run = 0; run < 11; run++) {
        nbp_budget_spend(&budget, now += 100, 100);
    }
    assert_true(nbp_budget_demotes(&budget, NBP_BUDGET_LEAST_RUNS));
    assert_false(nbp_budget_demotes(&budget, NBP_BUDGET_LEAST_RUNS - 1));
    can_sample = false;
    assert_false(nbp_budget_demotes(&budget, 1000));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_divide_only_their_own_stratum),
        cmocka_unit_test(hot_time_without_samples_stays_put_and_is_unsure),
        cmocka_unit_test(only_a_frequent_probe_over_budget_becomes_hot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
