/* The sampler's thread, against threads that begin and end while it reads them. */
#include "tracer/sampling/sampler.h"

#include "tracer/recording/clock.h"
#include "tracer/recording/thread.h"

#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef struct {
    atomic_int sightings; /* of a thread inside a stretch */
    int64_t weight_ticks; /* the sampler's, until it has stopped */
} findings;

static long look(void *context, int64_t weight_ticks) {
    findings *found = context;
    long seen_id = 0;
    nbp_threads_lock();
    for (const nbp_thread *thread = nbp_threads; thread; thread = thread->next) {
        if (nbp_stretch_stratum(&thread->line_stretch)) {
            found->sightings++;
            seen_id = thread->id;
        }
    }
    nbp_threads_unlock();
    found->weight_ticks += weight_ticks;
    return seen_id;
}

static void *work_until_seen(void *context) {
    const findings *found = context;
    int64_t ticks[2] = {0};
    for (int before = found->sightings; found->sightings < before + 3; sched_yield()) {
        nbp_stretch_turn(&nbp_thread_get()->line_stretch, ticks, nbp_ticks(), 1);
    }
    return NULL;
}

static void weights_add_up_to_no_more_than_the_run(void **state) {
    (void)state;
    for (int run = 0; run < 20; run++) {
        findings found = {0};
        pthread_t workers[3];
        int64_t start_ticks = nbp_ticks();
        nbp_pace pace = {.interval_ns = 50000, .ramp = 10, .rest_per_cost = 1};
        nbp_sampler *sampler = nbp_sampler_start("test", pace, look, &found);
        assert_non_null(sampler);
        for (size_t at = 0; at < NBP_COUNT(workers); at++) {
            assert_int_equal(pthread_create(&workers[at], NULL, work_until_seen, &found), 0);
        }
        for (size_t at = 0; at < NBP_COUNT(workers); at++) {
            pthread_join(workers[at], NULL);
        }
        nbp_sampler_stop(&sampler);
        assert_in_range(found.weight_ticks, 1, nbp_ticks() - start_ticks);
        assert_null(nbp_threads);
    }
}

int main(void) {
    nbp_clock_init();
    const struct CMUnitTest tests[] = {cmocka_unit_test(weights_add_up_to_no_more_than_the_run)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
