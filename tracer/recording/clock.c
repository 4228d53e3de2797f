#include "tracer/recording/clock.h"

#include "tracer/linux/cpu.h"

#include <time.h>

/* Long enough for a rate that is right to one part in a few thousand. */
#define LEAST_BASELINE_NS 200000

typedef struct {
    int64_t ticks, ns;
} instant;

bool nbp_clock_is_tsc;
static instant origin;

static int64_t read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t nbp_monotonic_ns(void) {
    return read_ns(CLOCK_MONOTONIC);
}

int64_t nbp_unix_ns(void) {
    return read_ns(CLOCK_REALTIME);
}

int64_t nbp_thread_cpu_ns(void) {
    return read_ns(CLOCK_THREAD_CPUTIME_ID);
}

int64_t nbp_process_cpu_ns(void) {
    return read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

/* The tightest of a few tries: the thread may be preempted between the two clocks. */
static instant read_both(void) {
    instant best = {0};
    int64_t best_gap = INT64_MAX;
    for (int attempt = 0; attempt < 4; attempt++) {
        int64_t before = nbp_ticks(), ns = nbp_monotonic_ns(), gap = nbp_ticks() - before;
        if (gap < best_gap) {
            best_gap = gap;
            best = (instant){before + gap / 2, ns};
        }
    }
    return best;
}

void nbp_clock_init(void) {
    if (!origin.ns) {
        nbp_clock_is_tsc = nbp_cpu_has_steady_tsc();
        origin = read_both();
    }
}

double nbp_ns_per_tick(void) {
    if (!nbp_clock_is_tsc) {
        return 1;
    }
    instant now;
    do {
        now = read_both();
    } while (now.ns - origin.ns < LEAST_BASELINE_NS);
    return (double)(now.ns - origin.ns) / (double)(now.ticks - origin.ticks);
}
