/* The function view on a fake clock, so that every time is known exactly. */
#include "tracer/calls/call_rows.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* These two stand in for tracer/recording/clock.c, which the linker then leaves out. */
bool nbp_clock_is_tsc;
static int64_t now_ns = 1;

int64_t nbp_monotonic_ns(void) {
    return now_ns;
}

static nbp_call_tracer tracer;
static nbp_profile *profile;
static uint32_t a, b, c;

static int set_up(void **state) {
    (void)state;
    tracer = (nbp_call_tracer){0};
    profile = nbp_profile_new(NULL);
    bool ok = nbp_call_tree_init(&tracer.tree, NULL);
    a = nbp_call_tree_add_function(&tracer.tree, (nbp_function){.name = "a"});
    b = nbp_call_tree_add_function(&tracer.tree, (nbp_function){.name = "b"});
    c = nbp_call_tree_add_function(&tracer.tree, (nbp_function){.name = "c"});
    return !(ok && profile);
}

static int tear_down(void **state) {
    (void)state;
    nbp_profile_destroy(&profile);
    nbp_call_tree_free(&tracer.tree);
    nbp_shares_free(&tracer.shares);
    return 0;
}

static void enter(uint32_t function, int64_t then_ns) {
    nbp_thread *thread = nbp_thread_get();
    uint32_t path =
        nbp_call_tree_descend(&tracer.tree, nbp_thread_call_path(thread), function, NBP_NOWHERE);
    nbp_call_tracer_enter(&tracer, thread, NULL, path, NBP_ENTRY_CALL);
    now_ns += then_ns;
}

static void leave(int64_t then_ns) {
    nbp_call_tracer_pop(&tracer, nbp_thread_get());
    now_ns += then_ns;
}

static void stop(void) {
    static const nbp_site_figures no_figures = {0};
    nbp_call_tracer_stop(&tracer, now_ns);
    assert_true(nbp_call_rows_fill(profile, &tracer, &(nbp_outcome){1, true, &no_figures}));
}

static void expect(const char *name, int64_t calls, int64_t self_ns, int64_t total_ns) {
    const nbp_function_row *row = profile->functions.items;
    while (strcmp(row->name, name) != 0) {
        row++;
    }
    assert_int_equal(row->calls, calls);
    assert_int_equal(row->figures.self_ns, self_ns);
    assert_int_equal(row->figures.total_ns, total_ns);
}

static void the_probes_cost_comes_off_both_sides_of_a_call(void **state) {
    (void)state;
    tracer.costs.entry[NBP_ENTRY_CALL].callee_ticks = 3;
    tracer.costs.entry[NBP_ENTRY_CALL].caller_ticks = 5;
    enter(a, 100);
    enter(b, 40);
    leave(10);
    leave(999);
    stop();
    expect("b", 1, 37, 37);
    expect("a", 1, 102, 139);
}

static void the_cost_follows_the_processors_speed_but_not_an_interruption(void **state) {
    (void)state;
    nbp_call_costs calibrated = {.entry[NBP_ENTRY_CALL] = {30, 50}, .reference_task_ticks = 1000};
    nbp_call_tracer_set_costs(&tracer, &calibrated);
    nbp_cost_tracker_add_reference(&tracer.cost_tracker, 1000000, &tracer.costs);
    assert_in_range(nbp_call_probe_ticks(&tracer.costs, NBP_ENTRY_CALL), 80, 90);
    for (int reading = 0; reading < 100; reading++) {
        nbp_cost_tracker_add_reference(&tracer.cost_tracker, 3000, &tracer.costs);
    }
    enter(a, 1000);
    enter(b, 400);
    stop();
    expect("b", 1, 310, 310);
    expect("a", 1, 760, 1070);
}

static void folded_recursion_keeps_every_total(void **state) {
    (void)state;
    enter(a, 7);
    for (int depth = 0; depth < 1000; depth++) {
        enter(b, 2);
        enter(a, 1);
    }
    enter(c, 50);
    stop();
    expect("a", 1001, 1007, 3057);
    expect("b", 1000, 2000, 3050);
    expect("c", 1, 50, 50);
    assert_in_range(profile->call_paths.count, 3, 200);
}

static bool always(void *context) {
    (void)context;
    return true;
}

static void a_hot_path_gets_its_share_of_the_samples(void **state) {
    (void)state;
    tracer.budget.start_sampling = always;
    enter(a, 0);
    for (int call = 0; call < 1000; call++) {
        enter(b, 30);
        nbp_call_tracer_sample(&tracer, nbp_thread_get(), 30);
        leave(10);
        nbp_call_tracer_sample(&tracer, nbp_thread_get(), 10);
    }
    enter(c, 5);
    stop();
    assert_in_range(tracer.shares.samples, 1900, 2000);
    expect("b", 1000, 30000, 30000);
    expect("c", 1, 5, 5);
    expect("a", 1, 10000, 40005);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_probes_cost_comes_off_both_sides_of_a_call, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            the_cost_follows_the_processors_speed_but_not_an_interruption, set_up, tear_down),
        cmocka_unit_test_setup_teardown(folded_recursion_keeps_every_total, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_hot_path_gets_its_share_of_the_samples, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
