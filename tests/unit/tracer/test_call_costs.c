/* From bursts of events whose times are known, to the costs of the function view's probes. */
#include "tracer/calls/call_costs.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    CLOCK = 10,
    GAP = 40,
    CALLBACK = 5,
    ENTRY = 2 * (GAP + CALLBACK),
};

static const nbp_call_costs calibrated = {.entry[NBP_ENTRY_CALL] = {ENTRY / 3, ENTRY * 2 / 3},
                                          .reference_task_ticks = 1000,
                                          .gap_ticks = GAP,
                                          .empty_gap_ticks = GAP,
                                          .callback_ticks = CALLBACK,
                                          .clock_ticks = CLOCK};

static nbp_call_tree tree;
static uint32_t in_len, in_sorted;
static nbp_event_meter meter;
static nbp_cost_tracker tracker;
static nbp_call_costs costs;

static uint32_t add_path(nbp_function function) {
    return nbp_call_tree_descend(&tree, 0, nbp_call_tree_add_function(&tree, function),
                                 NBP_NOWHERE);
}

static int set_up(void **state) {
    (void)state;
    bool ok = nbp_call_tree_init(&tree, NULL);
    in_len = add_path((nbp_function){.name = "len", .is_trivial = true});
    in_sorted = add_path((nbp_function){.name = "sorted"});
    meter = (nbp_event_meter){0};
    nbp_cost_tracker_init(&tracker, &calibrated);
    return !ok;
}

static int tear_down(void **state) {
    (void)state;
    nbp_call_tree_free(&tree);
    return 0;
}

/* A loop with two events in each turn. */
typedef struct {
    nbp_metered_kind first, second;
    uint32_t path;
    int64_t inner_gap, outer_gap, callback, charged;
    int interrupted_every; /* events, or 0 */
} loop;

/* Runs it until the costs have settled. Returns that of a call. */
static int64_t cost_in(loop shape) {
    int64_t now = 0;
    for (int event = 0, bursts = 0; bursts < 16; event++) {
        bool is_second = event % 2;
        now += CLOCK + (is_second ? shape.inner_gap : shape.outer_gap);
        now += shape.interrupted_every && event % shape.interrupted_every == 0 ? 1000000 : 0;
        int64_t start = now;
        now += CLOCK + shape.callback + shape.charged;
        if (!nbp_event_meter_is_due(&meter)) {
            continue;
        }
        nbp_metered_event *record = nbp_event_meter_record(&meter);
        if (record) {
            *record = (nbp_metered_event){start, now, shape.charged, shape.path,
                                          is_second ? shape.second : shape.first};
        } else {
            nbp_cost_tracker_add_burst(&tracker, nbp_event_meter_read(&meter, &tree), &costs);
            nbp_event_meter_pause(&meter);
            bursts++;
        }
    }
    return nbp_call_probe_ticks(&costs, NBP_ENTRY_CALL);
}

static loop python_calls(int64_t inner_gap, int64_t outer_gap) {
    return (loop){NBP_METERED_PYTHON_CALL, NBP_METERED_PLAIN_START, .inner_gap = inner_gap,
                  .outer_gap = outer_gap, .callback = CALLBACK};
}

static loop native_calls(uint32_t path, int64_t gap) {
    return (loop){NBP_METERED_CALL, NBP_METERED_NATIVE_RETURN, path,
                  .inner_gap = gap, .outer_gap = gap,          .callback = CALLBACK};
}

static void the_cost_follows_the_empty_gaps_up_and_down(void **state) {
    (void)state;
    assert_int_equal(cost_in(python_calls(3L * GAP, 5000)), 2 * (3 * GAP + CALLBACK));
    assert_int_equal(cost_in(native_calls(in_len, 2L * GAP)), 2 * (2 * GAP + CALLBACK));
    assert_int_equal(cost_in(python_calls(GAP, 5000)), ENTRY);
}

static void the_programs_own_work_is_no_cost(void **state) {
    (void)state;
    assert_int_equal(cost_in(native_calls(in_sorted, 300)), ENTRY);
    loop packs_arguments = python_calls(300, 300);
    packs_arguments.second = NBP_METERED_OTHER;
    assert_int_equal(cost_in(packs_arguments), ENTRY);
}

static void an_event_costs_no_more_than_the_time_between_events(void **state) {
    (void)state;
    assert_in_range(cost_in(python_calls(7L * GAP, GAP)), ENTRY, 2 * (4 * GAP + CALLBACK));
}

static void an_interruption_is_no_cost(void **state) {
    (void)state;
    loop interrupted = python_calls(GAP, GAP);
    interrupted.interrupted_every = 11;
    assert_int_equal(cost_in(interrupted), ENTRY);
}

static void a_slow_callback_counts_once(void **state) {
    (void)state;
    loop slow = python_calls(GAP, GAP);
    slow.callback = 25;
    slow.charged = 500;
    assert_int_equal(cost_in(slow), 2 * (GAP + 25));
}

static void without_empty_gaps_the_cost_follows_the_processor(void **state) {
    (void)state;
    for (int reading = 0; reading < 100; reading++) {
        nbp_cost_tracker_add_reference(&tracker, 2000, &costs);
    }
    assert_int_equal(cost_in(native_calls(in_sorted, 300)), 2 * (2 * GAP + CALLBACK));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_cost_follows_the_empty_gaps_up_and_down, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_programs_own_work_is_no_cost, set_up, tear_down),
        cmocka_unit_test_setup_teardown(an_event_costs_no_more_than_the_time_between_events, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(an_interruption_is_no_cost, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_slow_callback_counts_once, set_up, tear_down),
        cmocka_unit_test_setup_teardown(without_empty_gaps_the_cost_follows_the_processor, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
