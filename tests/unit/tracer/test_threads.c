/* A sample looks at few threads, however many there are, and still weighs them all alike. */
#include "tracer/recording/thread.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    OTHERS = NBP_ROTATING_THREADS * 5,
    THREADS = NBP_RECENT_THREADS + OTHERS,
    PROBE_TICKS = 7,
    WEIGHT_TICKS = 100,
};

static sem_t has_run, may_end;

static void *meet_a_probe(void *record) {
    nbp_thread *thread = *(nbp_thread **)record = nbp_thread_under_gil();
    thread->probe_ticks += PROBE_TICKS;
    sem_post(&has_run);
    sem_wait(&may_end);
    return NULL;
}

static void one_rotation_gives_each_thread_the_same_weight(void **state) {
    (void)state;
    pthread_t team[THREADS];
    nbp_thread *records[THREADS];
    sem_init(&has_run, 0, 0);
    sem_init(&may_end, 0, 0);
    for (int at = 0; at < THREADS; at++) {
        assert_int_equal(pthread_create(&team[at], NULL, meet_a_probe, (void *)&records[at]), 0);
        sem_wait(&has_run);
    }
    int64_t weights[THREADS] = {0};
    nbp_picked_threads picked;
    nbp_threads_lock();
    for (int sample = 0; sample < 5; sample++) {
        nbp_threads_pick(&picked, NBP_TURN_OF_STACKS, WEIGHT_TICKS);
        for (size_t pick = 0; pick < picked.count; pick++) {
            for (int at = 0; at < THREADS; at++) {
                bool is_it = records[at] == picked.items[pick].thread;
                weights[at] += is_it ? picked.items[pick].weight_ticks : 0;
            }
        }
    }
    for (int at = 0; at < THREADS; at++) {
        assert_int_equal(weights[at], 5 * WEIGHT_TICKS);
        assert_int_equal(records[at]->is_recent, at >= OTHERS);
        assert_ptr_equal(nbp_thread_with_id(records[at]->id), records[at]);
    }
    long id = records[0]->id;
    nbp_threads_unlock();

    for (int at = 0; at < THREADS; at++) {
        sem_post(&may_end);
    }
    for (int at = 0; at < THREADS; at++) {
        pthread_join(team[at], NULL);
    }
    nbp_threads_pick(&picked, NBP_TURN_OF_STACKS, WEIGHT_TICKS);
    assert_int_equal(picked.count, 0);
    assert_null(nbp_thread_with_id(id));
    assert_int_equal(nbp_threads_probe_ticks(), THREADS * PROBE_TICKS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_rotation_gives_each_thread_the_same_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
