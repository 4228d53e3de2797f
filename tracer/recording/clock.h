/* The probes' clock: the invariant TSC where there is one, else CLOCK_MONOTONIC.
 *
 * Any thread, no GIL, after one call of nbp_clock_init. */
#ifndef NBP_TRACER_RECORDING_CLOCK_H
#define NBP_TRACER_RECORDING_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

extern bool nbp_clock_is_tsc;

void nbp_clock_init(void);
int64_t nbp_monotonic_ns(void);
int64_t nbp_unix_ns(void);

/* The processor time that the calling thread has used. */
int64_t nbp_thread_cpu_ns(void);

/* The same for all threads of the process. */
int64_t nbp_process_cpu_ns(void);

/* Measured against CLOCK_MONOTONIC since nbp_clock_init, so it improves with time. */
double nbp_ns_per_tick(void);

static inline int64_t nbp_ticks(void) {
#ifdef __x86_64__
    if (__builtin_expect(nbp_clock_is_tsc, true)) {
        return (int64_t)__builtin_ia32_rdtsc();
    }
#endif
    return nbp_monotonic_ns();
}

#endif
