/* Timers, captures and the unwinder together, on this program's own threads. */
#include "tracer/native/thread_timers.h"
#include "tracer/native/unwinder/unwinder.h"
#include "tracer/recording/clock.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

typedef struct {
    nbp_unwinder *unwinder;
    nbp_native_stack stack;
    nbp_stack_copy latest; /* of those that were whole */
    int whole_stacks;
    atomic_bool is_done;
} findings;

static void no_python(const void *context, const nbp_timed_thread *thread, nbp_capture *capture) {
    (void)context;
    (void)thread;
    capture->stack.boundary = 0;
}

__attribute__((noinline)) static void spin(const findings *found) {
    while (!found->is_done) {
        for (volatile int turn = 0; turn < 10000; turn++) {
        }
    }
}

static void *work(void *found) {
    spin(found);
    return found;
}

static void take(void *context, nbp_capture *capture) {
    findings *found = context;
    const nbp_native_stack *stack = &found->stack;
    nbp_unwinder_api.unwind(found->unwinder, &capture->stack, &found->stack);
    if (stack->count >= 2 && !stack->is_cut && strcmp(stack->frames[0].name, "spin") == 0) {
        assert_string_equal(stack->frames[1].name, "work");
        assert_true(capture->cpu_ns > 0);
        found->latest = capture->stack;
        found->whole_stacks++;
    }
}

/* Each thread gets its timer after the first update. */
static int sample_some_threads(void **state) {
    findings *found = *state = calloc(1, sizeof *found);
    found->unwinder = nbp_unwinder_api.create(0, 0);
    nbp_thread_timers timers = {nbp_captures_new(no_python, NULL, NULL), .period_ns = 1000000};
    assert_true(timers.captures && nbp_thread_timers_update(&timers));
    nbp_thread_timers_start(&timers);
    pthread_t threads[3];
    for (size_t at = 0; at < NBP_COUNT(threads); at++) {
        pthread_create(&threads[at], NULL, work, found);
    }
    while (found->whole_stacks < 20 && nbp_process_cpu_ns() < INT64_C(20000000000)) {
        usleep(1000);
        nbp_thread_timers_update(&timers);
        nbp_thread_timers_start(&timers);
        nbp_unwinder_api.begin_batch(found->unwinder);
        nbp_captures_drain(timers.captures, take, found);
    }
    /* While the threads still run. */
    nbp_thread_timers_stop(&timers);
    nbp_captures_destroy(&timers.captures);
    found->is_done = true;
    for (size_t at = 0; at < NBP_COUNT(threads); at++) {
        pthread_join(threads[at], NULL);
    }
    return 0;
}

static int clean_up(void **state) {
    findings *found = *state;
    nbp_unwinder_api.destroy(&found->unwinder);
    free(found);
    return 0;
}

static void their_stacks_are_whole(void **state) {
    assert_true(((findings *)*state)->whole_stacks >= 20);
}

/* Words of the real stack, in the wrong places, lead the unwinder through arbitrary rules. */
static void a_scrambled_stack_does_no_harm(void **state) {
    findings *found = *state;
    nbp_stack_copy *copy = malloc(sizeof *copy);
    size_t words = found->latest.size_bytes / sizeof(uintptr_t);
    unsigned seed = 1;
    for (int round = 0; words && round < 500; round++) {
        *copy = found->latest;
        for (size_t at = 0; at < words && at < 200; at++) {
            uintptr_t word;
            memcpy(&word, found->latest.bytes + (size_t)rand_r(&seed) % words * sizeof word,
                   sizeof word);
            word = rand_r(&seed) % 2 ? word : (uintptr_t)work + (uintptr_t)rand_r(&seed) % 30000;
            memcpy(copy->bytes + at * sizeof word, &word, sizeof word);
        }
        copy->size_bytes = (size_t)rand_r(&seed) % copy->size_bytes;
        nbp_unwinder_api.unwind(found->unwinder, copy, &found->stack);
        assert_string_equal(found->stack.frames[0].name, "spin");
    }
    free(copy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(their_stacks_are_whole),
        cmocka_unit_test(a_scrambled_stack_does_no_harm),
    };
    return cmocka_run_group_tests(tests, sample_some_threads, clean_up);
}
