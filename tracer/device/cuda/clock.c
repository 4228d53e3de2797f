#include "tracer/device/cuda/clock.h"

#include "base/array.h"
#include "tracer/recording/clock.h"

#include <time.h>

enum {
    READINGS = 16,
    RATE_INTERVAL_NS = 5000000,
    SLACK_NS = 1000000
};

static int64_t system_ns(clockid_t id) {
    struct timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

bool nbp_cuda_clock_is_default(nbp_cuda_clock_reader *read) {
    static const clockid_t defaults[] = {CLOCK_REALTIME, CLOCK_MONOTONIC_RAW /* under WSL */};
    for (size_t at = 0; at < NBP_COUNT(defaults); at++) {
        uint64_t reading = 0;
        int64_t before_ns = system_ns(defaults[at]);
        if (!read(&reading) && before_ns - SLACK_NS <= (int64_t)reading &&
            (int64_t)reading <= system_ns(defaults[at]) + SLACK_NS) {
            return true;
        }
    }
    return false;
}

/* The quickest of several readings is the one whose time is best known. */
static int read_both(nbp_cuda_clock *clock, nbp_cuda_clock_reader *read) {
    int status = 0;
    for (int64_t round = 0, least_ns = INT64_MAX; round < READINGS && !status; round++) {
        uint64_t reading = 0;
        int64_t before_ns = nbp_monotonic_ns();
        status = read(&reading);
        int64_t took_ns = nbp_monotonic_ns() - before_ns;
        if (took_ns < least_ns) {
            least_ns = took_ns;
            *clock = (nbp_cuda_clock){reading, before_ns + took_ns / 2, 1};
        }
    }
    return status;
}

int nbp_cuda_clock_measure(nbp_cuda_clock *clock, nbp_cuda_clock_reader *read) {
    int status = read_both(clock, read);
    if (status || nbp_cuda_clock_is_default(read)) {
        return status;
    }
    nbp_cuda_clock first = *clock;
    for (struct timespec rest = {0, RATE_INTERVAL_NS}; nanosleep(&rest, &rest) != 0;) {
    }
    status = read_both(clock, read);
    if (clock->reading > first.reading) {
        clock->ns_per_tick =
            (double)(clock->host_ns - first.host_ns) / (double)(clock->reading - first.reading);
    }
    return status;
}

int64_t nbp_cuda_clock_to_ns(const nbp_cuda_clock *clock, int64_t ticks) {
    return (int64_t)((double)ticks * clock->ns_per_tick + (ticks < 0 ? -0.5 : 0.5));
}

int64_t nbp_cuda_clock_to_host(const nbp_cuda_clock *clock, uint64_t reading) {
    return clock->host_ns + nbp_cuda_clock_to_ns(clock, (int64_t)(reading - clock->reading));
}
