/* The line view on a fake clock, so that every time is known exactly. */
#include "tracer/lines/line_tracer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* These two stand in for tracer/recording/clock.c, which the linker then leaves out. */
bool nbp_clock_is_tsc;
static int64_t now_ns = 1;

int64_t nbp_monotonic_ns(void) {
    return now_ns;
}

/* The program is one code object, whose unit n is on row n. */
enum {
    CALLER,
    CALLEE,
    LAST,
    ROWS
};

static nbp_sources sources;
static nbp_chains chains;
static nbp_line_tracer tracer;
static nbp_plan *plan;
static size_t frames[ROWS], depth; /* the row of each frame, outermost first */

static bool next_frame(nbp_stack *stack, nbp_frame *frame) {
    const size_t *above = stack->position;
    if (above == frames) {
        return false;
    }
    stack->position = above - 1;
    *frame = (nbp_frame){plan, above[-1]};
    return true;
}

static nbp_stack own_stack(nbp_thread *thread) {
    (void)thread;
    return (nbp_stack){.next = next_frame, .position = frames + depth};
}

static int set_up(void **state) {
    (void)state;
    sources = (nbp_sources){0};
    assert_non_null(plan = calloc(1, sizeof *plan));
    assert_non_null(plan->units = calloc(ROWS, sizeof *plan->units));
    plan->unit_count = ROWS;
    for (int32_t row = 0; row < ROWS; row++) {
        plan->units[row].row = (uint32_t)row;
        assert_true(nbp_sources_add_row(&sources, "file", 0, row + 1, "text"));
    }
    assert_true(nbp_sources_add_plan(&sources, plan, plan));
    assert_true(nbp_chains_init(&chains, &sources));
    tracer = (nbp_line_tracer){.chains = &chains, .own_stack = own_stack};
    nbp_line_tracer_start(&tracer, now_ns);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    nbp_shares_free(&tracer.shares);
    nbp_chains_free(&chains);
    nbp_sources_free(&sources);
    return 0;
}

static void move_to(size_t at_depth, size_t row) {
    depth = at_depth;
    frames[depth - 1] = row;
}

static void run_line(size_t at_depth, size_t row, int64_t for_ns) {
    move_to(at_depth, row);
    nbp_line_tracer_time(&tracer, nbp_thread_get(), &plan->units[row]);
    now_ns += for_ns;
}

/* Its probe only counts, and one sample falls on it. */
static void run_hot_line(size_t at_depth, size_t row, int64_t for_ns) {
    move_to(at_depth, row);
    sources.rows.items[row].is_hot = true;
    nbp_line_tracer_count(&tracer, nbp_thread_get(), &plan->units[row]);
    now_ns += for_ns;
    nbp_stack stack = own_stack(NULL);
    nbp_line_tracer_sample(&tracer, nbp_thread_get(), &stack, false, for_ns);
}

static void expect_self_times(int64_t caller_ns, int64_t callee_ns, int64_t last_ns) {
    nbp_line_tracer_stop(&tracer, now_ns);
    nbp_estimate *estimates =
        nbp_shares_split(&tracer.shares, chains.ticks.items, chains.all.count);
    assert_non_null(estimates);
    int64_t self_ns[ROWS] = {0};
    for (size_t chain = 1; chain < chains.all.count; chain++) {
        self_ns[chains.all.items[chain].inner_row] += (int64_t)estimates[chain].ticks;
    }
    free(estimates);
    assert_int_equal(self_ns[CALLER], caller_ns);
    assert_int_equal(self_ns[CALLEE], callee_ns);
    assert_int_equal(self_ns[LAST], last_ns);
}

static void a_caller_has_the_time_around_its_callee_less_the_probes(void **state) {
    (void)state;
    tracer.costs.timed_ticks = 3;
    run_line(1, CALLER, 10);
    run_line(2, CALLEE, 1000);
    run_line(1, LAST, 500);
    expect_self_times(7, 997, 497);
}

static void time_after_a_yield_or_a_return_is_the_callers(void **state) {
    (void)state;
    run_line(1, CALLER, 10);
    run_line(2, CALLEE, 20);
    plan->units[CALLEE].traits = NBP_LEAVES_FRAME;
    run_line(2, CALLEE, 1000);
    expect_self_times(1010, 20, 0);
}

static void time_after_an_exception_is_the_callers(void **state) {
    (void)state;
    run_line(1, CALLER, 10);
    run_line(2, CALLEE, 20);
    nbp_line_tracer_unwind(&tracer, nbp_thread_get(), &plan->units[CALLEE]);
    now_ns += 1000;
    expect_self_times(1010, 20, 0);
}

static void an_await_is_no_part_of_the_lines_time(void **state) {
    (void)state;
    run_line(1, CALLEE, 20);
    nbp_line_tracer_await(&tracer, &plan->units[CALLEE], 1, now_ns);
    nbp_line_tracer_observe(&tracer, nbp_thread_get(), NBP_FRAME_ENDS);
    now_ns += 1000;
    nbp_line_tracer_await(&tracer, &plan->units[CALLEE], -1, now_ns);
    run_line(1, CALLEE, 5);
    expect_self_times(0, 25, 0);
    assert_int_equal(sources.rows.items[CALLEE].await_ticks, 1000);
}

static void a_hot_line_that_turns_slow_leaves_its_caller_nothing(void **state) {
    (void)state;
    run_line(1, CALLER, 10);
    run_hot_line(2, CALLEE, 1);
    run_hot_line(2, LAST, 3000);
    expect_self_times(10, 1, 3000);
}

static void call_probes_come_off_the_line_that_made_the_calls(void **state) {
    (void)state;
    nbp_row_ticks probes = {0};
    tracer.call_probes = &probes;
    run_line(1, CALLER, 10);
    run_hot_line(2, CALLEE, 3072);
    nbp_row_ticks_add(&probes, CALLEE, 2304);
    nbp_thread_get()->call_probe_ticks += 2304;
    run_hot_line(2, LAST, 1024);
    expect_self_times(10, 768, 1024);
    nbp_array_free(&probes);
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_caller_has_the_time_around_its_callee_less_the_probes),
        TEST(time_after_a_yield_or_a_return_is_the_callers),
        TEST(time_after_an_exception_is_the_callers),
        TEST(an_await_is_no_part_of_the_lines_time),
        TEST(a_hot_line_that_turns_slow_leaves_its_caller_nothing),
        TEST(call_probes_come_off_the_line_that_made_the_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
