/* How much of this process is in RAM. Any thread, no GIL. */
#ifndef NBP_TRACER_LINUX_RESIDENT_H
#define NBP_TRACER_LINUX_RESIDENT_H

#include <stdbool.h>
#include <stdint.h>

/* -1 without /proc. */
int64_t nbp_resident_bytes(void);

/* Follows the resident size over a run. The system's own peak covers the life of the process, so it
 * tells of the run only if the run raised it. Resetting it would change what the program reads. */
typedef struct {
    int64_t start_bytes, peak_bytes, latest_bytes;
    int64_t earlier_peak_bytes;
} nbp_resident_run;

nbp_resident_run nbp_resident_begin(void);
void nbp_resident_note(nbp_resident_run *run, int64_t size_bytes);

/* For a sampler: whether a reading falls between these two times. There is one in each 10 ms, in
 * which a process can touch only some tens of megabytes. */
static inline bool nbp_resident_is_due(int64_t start_ns, int64_t end_ns) {
    const int64_t interval_ns = 10000000;
    return start_ns / interval_ns != end_ns / interval_ns;
}

/* Takes a reading, and the system's peak. */
void nbp_resident_catch_up(nbp_resident_run *run);

#endif
