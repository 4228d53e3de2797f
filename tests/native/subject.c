/* Native code whose processor times are known by construction. Times are in milliseconds. */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/select.h>
#include <time.h>

#define APART __attribute__((noinline))

static double used_ms(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e3 + (double)used.tv_nsec / 1e6;
}

static inline __attribute__((always_inline)) void burn(double ms) {
    for (double end = used_ms() + ms; used_ms() < end;) {
        for (volatile int turn = 0; turn < 200000; turn++) {
        }
    }
}

APART static void major_part(int ms) {
    burn(0.6 * ms);
}

APART static void middle_part(int ms) {
    burn(0.3 * ms);
}

APART static void minor_part(int ms) {
    burn(0.1 * ms);
}

int solve(int ms) {
    major_part(ms);
    middle_part(ms);
    minor_part(ms);
    return 0;
}

int nap_and_solve(int ms) {
    poll(NULL, 0, ms);
    return solve(ms) + 1;
}

static void *pool_thread(void *ms) {
    burn((double)(intptr_t)ms);
    return NULL;
}

int solve_on_two_threads(int ms) {
    pthread_t threads[2];
    for (int at = 0; at < 2; at++) {
        pthread_create(&threads[at], NULL, pool_thread, (void *)(intptr_t)ms);
    }
    return pthread_join(threads[0], NULL) + pthread_join(threads[1], NULL);
}

/* How many of the calls that SA_RESTART does not restart were interrupted. */
int count_interruptions(int rounds) {
    int count = 0;
    while (rounds--) {
        burn(1);
        count += poll(NULL, 0, 1) < 0;
        count += select(0, NULL, NULL, NULL, &(struct timeval){0, 100}) < 0;
        for (int at = 0; at < 10; at++) {
            count += nanosleep(&(struct timespec){0, 1000}, NULL) < 0;
        }
    }
    return count;
}

static void *deaf_thread(void *ms) {
    sigset_t none;
    sigemptyset(&none);
    burn((double)(intptr_t)ms);
    return (void *)(intptr_t)ppoll(NULL, 0, &(struct timespec){0, 1000000}, &none);
}

/* The thread blocks every signal, except in its last call. Returns what that gave. */
int solve_with_signals_blocked(int ms) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    pthread_create(&thread, NULL, deaf_thread, (void *)(intptr_t)ms);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    void *result;
    pthread_join(thread, &result);
    return (int)(intptr_t)result;
}

int call_back(int (*callback)(void), int ms) {
    burn(ms);
    return callback() + 1;
}

APART static int odd(int depth, int ms);

APART int even(int depth, int ms) {
    volatile int result = depth ? odd(depth - 1, ms) : solve(ms);
    return result;
}

APART static int odd(int depth, int ms) {
    volatile int result = even(depth, ms);
    return result;
}

/* Its frame is larger than what a sample copies. */
int hoard(int ms) {
    volatile char hoarded[300000];
    hoarded[0] = (char)solve(ms);
    return hoarded[0];
}

/* Its frame has no fixed size, and is realigned, so its rules are DWARF expressions. */
int realign(int ms) {
    _Alignas(64) volatile char aligned[64];
    volatile char varying[ms];
    aligned[0] = varying[0] = (char)solve(ms);
    return aligned[0] + varying[0];
}

/* Holds the loader's and the allocator's locks for much of the time. */
int churn(const char *path, int rounds) {
    int failures = 0;
    while (rounds--) {
        void *library = dlopen(path, RTLD_NOW);
        int (*run)(int) = library ? (int (*)(int))dlsym(library, "count_to") : NULL;
        failures += !run || run(50000) != 50000 || dlclose(library) != 0;
        for (size_t at = 1; at <= 200; at++) {
            void *volatile block = malloc(at * 997);
            free(block);
        }
    }
    return failures;
}

int count_to(int end) {
    volatile int count = 0;
    while (count < end) {
        count++;
    }
    return count;
}
