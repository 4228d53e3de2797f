/* Which waits are for worker processes. */
#include "tracer/causes/worker_waits.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    NOT_FOR_THEM = -1
};

static const nbp_worker_sighting idle = {.exist = true}, working = {.claim = NBP_WORKER_WORKS,
                                                                    .exist = true,
                                                                    .have_run = true};

static int verdict(const nbp_sighting *threads, size_t count, nbp_worker_sighting workers) {
    nbp_worker_wait wait;
    nbp_sample sample = {.threads = threads, .count = count, .workers = workers};
    return nbp_waits_for_workers(&sample, threads, &threads[count - 1], &wait) ? (int)wait.activity
                                                                               : NOT_FOR_THEM;
}

static void a_read_is_for_a_worker_that_the_profile_set_to_work(void **state) {
    (void)state;
    nbp_sighting cell = {.activity = NBP_WAITS_OTHERWISE};
    nbp_worker_sighting background = working;
    background.is_background = true;
    assert_int_equal(verdict(&cell, 1, working), NBP_WORKERS_RUN);
    assert_int_equal(verdict(&cell, 1, idle), NOT_FOR_THEM);
    assert_int_equal(verdict(&cell, 1, background), NOT_FOR_THEM);
    cell.sleeps = true;
    assert_int_equal(verdict(&cell, 1, working), NOT_FOR_THEM);
    cell.where.is_in_pool = true; /* joblib sleeps until its workers are done */
    assert_int_equal(verdict(&cell, 1, background), NBP_WORKERS_RUN);
    assert_int_equal(verdict(&cell, 1, idle), NOT_FOR_THEM);
}

static void a_wait_for_a_child_is_for_it_whatever_it_does(void **state) {
    (void)state;
    nbp_sighting cell = {.activity = NBP_WAITS_OTHERWISE, .waits_for_child = true};
    assert_int_equal(verdict(&cell, 1, idle), NBP_WORKERS_RUN);
    assert_int_equal(verdict(&cell, 1, (nbp_worker_sighting){0}), NOT_FOR_THEM); /* --no-workers */
}

static void a_pools_thread_either_runs_a_task_or_serves_the_workers(void **state) {
    (void)state;
    nbp_sighting threads[] = {
        {.activity = NBP_WAITS_FOR_LOCK, .where.is_in_pool = true},
        {.activity = NBP_COMPUTES, .where = {.is_in_pool = true, .is_transferring = true}}};
    nbp_worker_sighting between_tasks = {.exist = true, .have_run = true};
    assert_int_equal(verdict(threads, 2, between_tasks), NBP_WORKERS_PICKLE);
    assert_int_equal(verdict(threads, 2, working), NBP_WORKERS_RUN);
    threads[1].where = (nbp_whereabouts){.runs_task = true};
    assert_int_equal(verdict(threads, 2, working), NOT_FOR_THEM);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_is_for_a_worker_that_the_profile_set_to_work),
        cmocka_unit_test(a_wait_for_a_child_is_for_it_whatever_it_does),
        cmocka_unit_test(a_pools_thread_either_runs_a_task_or_serves_the_workers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
