/* Calls that an accelerator routed to the GPU or the CPU, summed by name and by line.
 *
 * No lock and no GIL. A zeroed one is empty. A name's time includes the routed calls inside it, as
 * in the accelerators' own profilers; a line counts each moment once, for the innermost call. */
#ifndef NBP_TRACER_DEVICE_RAPIDS_DISPATCHES_H
#define NBP_TRACER_DEVICE_RAPIDS_DISPATCHES_H

#include "tracer/profile/profile.h"

enum {
    NBP_MAX_REASONS = 8
};

/* A call that has just ended. Times are the host's. */
typedef struct {
    const char *name;
    const char *reason; /* why it fell back; may be NULL */
    bool accelerated;
    uint64_t thread;
    int64_t line_row; /* may be NBP_NONE */
    int64_t end_ns, duration_ns;
} nbp_dispatch;

typedef struct {
    nbp_dispatch_row row;
    const char *reasons[NBP_MAX_REASONS];
    bool has_more_reasons;
} nbp_dispatch_total;

/* A thread's ended calls that no call is yet known to enclose. */
typedef struct {
    int64_t end_ns, duration_ns;
} nbp_ended_call;
typedef NBP_ARRAY(nbp_ended_call) nbp_ended_calls;

typedef struct {
    nbp_names names;
    NBP_ARRAY(nbp_dispatch_total) totals;
    NBP_ARRAY(nbp_line_dispatch_row) lines;
    NBP_ARRAY(nbp_ended_calls) threads;
    nbp_map by_name, by_line, by_thread; /* to an index, plus one */
    bool out_of_memory;
} nbp_dispatches;

void nbp_dispatches_add(nbp_dispatches *dispatches, const nbp_dispatch *call);

/* For calls that are known only by their sum, and so on no line. Ignores the thread and end. */
void nbp_dispatches_add_sum(nbp_dispatches *dispatches, const nbp_dispatch *call, int64_t calls);

/* Fills the profile's `dispatches` and `line_dispatches`. */
void nbp_dispatches_publish(const nbp_dispatches *dispatches, nbp_profile *profile);
void nbp_dispatches_free(nbp_dispatches *dispatches);

#endif
