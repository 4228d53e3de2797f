/* Turns the readings of CUPTI's clock into the host's nanoseconds. Any thread, no GIL.
 *
 * CUPTI's clock is the system's, unless a profiler has registered another. Kineto's counts the
 * processor's ticks, and stays after its profile. */
#ifndef NBP_TRACER_DEVICE_CUDA_CLOCK_H
#define NBP_TRACER_DEVICE_CUDA_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t reading; /* what CUPTI's clock read at `host_ns` */
    int64_t host_ns;
    double ns_per_tick;
} nbp_cuda_clock;

/* Reads CUPTI's clock, and returns CUPTI's status. */
typedef int nbp_cuda_clock_reader(uint64_t *reading);

bool nbp_cuda_clock_is_default(nbp_cuda_clock_reader *read);

/* Takes a few milliseconds for a clock that is not the default. Returns CUPTI's status. */
int nbp_cuda_clock_measure(nbp_cuda_clock *clock, nbp_cuda_clock_reader *read);

int64_t nbp_cuda_clock_to_ns(const nbp_cuda_clock *clock, int64_t ticks);
int64_t nbp_cuda_clock_to_host(const nbp_cuda_clock *clock, uint64_t reading);

#endif
