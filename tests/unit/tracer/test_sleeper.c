/* The thread under the samplers and the background jobs. */
#include "tracer/recording/sleeper.h"

#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>

#include <cmocka.h>

typedef struct {
    nbp_sleeper sleeper;
    atomic_int turns;
    bool blocks_interrupts;
} counter;

static void count_turns(void *context) {
    counter *self = context;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    self->blocks_interrupts = sigismember(&blocked, SIGINT);
    while (nbp_sleeper_sleep(&self->sleeper, NBP_WHEN_WOKEN)) {
        self->turns++;
    }
}

static void each_wake_gives_one_turn_even_between_two_threads(void **state) {
    (void)state;
    counter self = {0};
    nbp_sleeper_init(&self.sleeper, count_turns, &self);
    for (int turns = 1; turns <= 20; turns++) {
        nbp_sleeper_wake(&self.sleeper);
        assert_true(nbp_sleeper_start(&self.sleeper));
        while (self.turns < turns) {
            sched_yield();
        }
        nbp_sleeper_end(&self.sleeper);
        assert_int_equal(self.turns, turns);
    }
    assert_true(self.blocks_interrupts);
    nbp_sleeper_free(&self.sleeper);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_wake_gives_one_turn_even_between_two_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
