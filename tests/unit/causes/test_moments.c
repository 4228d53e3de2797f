/* Which thread and cause a sample goes to, and what the cause tracer makes of it. */
#include "tracer/causes/cause_tracer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

#define CELL(doing)                                                                                \
    {                                                                                              \
        .where = {.frame = 1, .is_anchored = true}, .activity = (doing), .core_share = 1,          \
        .is_cell_thread = true, .has_run = true                                                    \
    }
#define OWN(doing)                                                                                 \
    { .where.frame = 2, .activity = (doing), .core_share = 1, .has_run = true }

static void expect(const nbp_sighting *threads, size_t count, double cores, nbp_moment_cause cause,
                   size_t subject) {
    nbp_moment moment =
        nbp_moment_of(&(nbp_sample){.threads = threads, .count = count, .cores = cores}, 0);
    assert_string_equal(nbp_moment_cause_name(moment.cause), nbp_moment_cause_name(cause));
    assert_ptr_equal(moment.subject, &threads[subject]);
}

static void a_wait_for_a_lock_goes_to_the_busiest_thread(void **state) {
    (void)state;
    nbp_sighting threads[] = {CELL(NBP_WAITS_FOR_LOCK), OWN(NBP_WAITS_FOR_LOCK),
                              OWN(NBP_WAITS_OTHERWISE), OWN(NBP_COMPUTES)};
    expect(threads, 4, 1, NBP_MOMENT_CPU, 3);
    expect(threads, 3, 0, NBP_MOMENT_BLOCKED, 2);
    expect(threads, 2, 0, NBP_MOMENT_BLOCKED, 1);
    expect(threads, 1, 0, NBP_MOMENT_BLOCKED, 0);
    threads[0].activity = NBP_WAITS_FOR_LOCK_OR_TIMEOUT;
    expect(threads, 2, 0, NBP_MOMENT_BLOCKED, 0);
}

static void a_sleep_stays_with_the_cell_whatever_other_threads_do(void **state) {
    (void)state;
    nbp_sighting threads[] = {CELL(NBP_WAITS_OTHERWISE), OWN(NBP_COMPUTES), OWN(NBP_WAITS_FOR_GIL)};
    threads[1].holds_gil = true;
    expect(threads, 3, 1, NBP_MOMENT_BLOCKED, 0);
    threads[0].activity = NBP_WAITS_FOR_LOCK;
    expect(threads, 3, 1, NBP_MOMENT_GIL, 1);
    threads[1].collects_garbage = true;
    expect(threads, 3, 1, NBP_MOMENT_GC, 1);
    threads[1].where.is_importing = true;
    expect(threads, 3, 1, NBP_MOMENT_IMPORT, 1);
    threads[1].where.is_compiling = true;
    expect(threads, 3, 1, NBP_MOMENT_COMPILE, 1);
}

static void a_wait_for_a_native_pool_is_computing(void **state) {
    (void)state;
    nbp_sighting threads[] = {CELL(NBP_WAITS_FOR_LOCK), OWN(NBP_WAITS_OTHERWISE)};
    expect(threads, 2, 1.9, NBP_MOMENT_CPU, 0);
    expect(threads, 1, 0, NBP_MOMENT_BLOCKED, 0);
    threads[0].awaits_native_pool = true; /* its threads wait for a core */
    expect(threads, 1, 0, NBP_MOMENT_CPU, 0);
}

static void a_pool_that_polls_waits_for_its_threads(void **state) {
    (void)state;
    nbp_sighting threads[] = {CELL(NBP_WAITS_OTHERWISE), OWN(NBP_COMPUTES)};
    threads[0].sleeps = true;
    expect(threads, 2, 1, NBP_MOMENT_BLOCKED, 0);
    threads[0].where.is_in_pool = true;
    expect(threads, 2, 1, NBP_MOMENT_CPU, 1);
}

/* This thread stands in for a sampled one, since it is runnable. It has a tenth of a core. */
static nbp_activity after_a_wait_for_the_gil(nbp_gil_state gil, int64_t used_ns) {
    nbp_thread_activity thread = {.thread_id = gettid(),
                                  .last_wait = NBP_WAITS_FOR_GIL,
                                  .recent_waits = 1,
                                  .interval_ns = 10000000,
                                  .used_ns = used_ns};
    for (int sample = 0; sample < 4; sample++) {
        nbp_activity_classify(&thread, (nbp_gil_range){0}, gil);
    }
    return thread.activity;
}

static void a_native_call_on_a_busy_machine_is_no_wait(void **state) {
    (void)state;
    assert_int_equal(after_a_wait_for_the_gil(NBP_GIL_IS_FREE, 1000000), NBP_COMPUTES);
    assert_int_equal(after_a_wait_for_the_gil(NBP_GIL_IS_FREE, 20000), NBP_WAITS_FOR_GIL);
    assert_int_equal(after_a_wait_for_the_gil(NBP_GIL_IS_ANOTHERS, 1000000), NBP_WAITS_FOR_GIL);
}

static uint32_t add_root(nbp_cause_tracer *tracer, uint32_t row) {
    return nbp_frame_tree_add(&tracer->frames, (nbp_own_frame){.row = row});
}

static void an_idle_loop_is_divided_among_its_tasks_below_the_cell(void **state) {
    (void)state;
    nbp_arena arena = {0};
    nbp_cause_tracer tracer;
    nbp_cause_tracer_init(&tracer, &arena);
    uint32_t cell = add_root(&tracer, 10), often = add_root(&tracer, 20),
             once = add_root(&tracer, 30);
    nbp_sighting loop = {
        .where.is_in_selector = true, .activity = NBP_WAITS_OTHERWISE, .is_cell_thread = true};
    nbp_cause_tracer_credit(&tracer, &(nbp_sample){.threads = &loop, .count = 1}, 900);
    assert_int_equal(tracer.moments.sums.count, 0);
    nbp_suspended_task tasks[] = {
        {cell, true, false}, {often, false, true}, {often, false, true}, {once, false, true}};
    nbp_cause_tracer_decide(&tracer, tasks, 4, 1, false);
    const nbp_moment_sum *sums = tracer.moments.sums.items;
    assert_int_equal(tracer.moments.sums.count, 2);
    assert_int_equal(sums[0].ticks, 600);
    assert_int_equal(sums[1].ticks, 300);
    assert_int_equal(tracer.frames.all.items[sums[0].frame - 1].row, 20);
    assert_int_equal(tracer.frames.all.items[sums[0].frame - 1].parent, cell);
    assert_int_equal(tracer.awaits.items[1].ticks, 1800);
    nbp_arena_free(&arena);
}

static void a_stack_has_each_frame_once_and_a_bounded_depth(void **state) {
    (void)state;
    nbp_arena arena = {0};
    nbp_frame_tree tree = {.all.arena = &arena, .index.arena = &arena};
    uint32_t frame = 0;
    for (uint32_t depth = 0; depth < 1000; depth++) {
        frame = nbp_frame_tree_add(&tree, (nbp_own_frame){.row = depth % 3, .parent = frame});
    }
    assert_int_equal(tree.all.count, 3);
    for (uint32_t row = 3; row < 1000; row++) {
        frame = nbp_frame_tree_add(&tree, (nbp_own_frame){.row = row, .parent = frame});
    }
    assert_int_equal(tree.all.items[frame - 1].row, 999);
    size_t depth = 0;
    for (; frame; frame = tree.all.items[frame - 1].parent) {
        depth++;
    }
    assert_int_equal(depth, 128);
    nbp_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_for_a_lock_goes_to_the_busiest_thread),
        cmocka_unit_test(a_sleep_stays_with_the_cell_whatever_other_threads_do),
        cmocka_unit_test(a_wait_for_a_native_pool_is_computing),
        cmocka_unit_test(a_pool_that_polls_waits_for_its_threads),
        cmocka_unit_test(a_native_call_on_a_busy_machine_is_no_wait),
        cmocka_unit_test(an_idle_loop_is_divided_among_its_tasks_below_the_cell),
        cmocka_unit_test(a_stack_has_each_frame_once_and_a_bounded_depth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
