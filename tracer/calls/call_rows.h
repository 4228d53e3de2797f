/* Turns what the call tracer recorded into rows of a profile. After the stop; no GIL.
 *
 * Both return false when memory runs out. */
#ifndef NBP_TRACER_CALLS_CALL_ROWS_H
#define NBP_TRACER_CALLS_CALL_ROWS_H

#include "tracer/calls/call_tracer.h"
#include "tracer/recording/tally.h"

/* `functions` and `call_paths`. */
bool nbp_call_rows_fill(nbp_profile *profile, const nbp_call_tracer *tracer,
                        const nbp_outcome *outcome);

bool nbp_call_rows_fill_events(nbp_profile *profile, const nbp_call_tracer *tracer,
                               int64_t start_ticks, long cell_thread_id, double ns_per_tick);

enum {
    NBP_TRACK_NAME_BYTES = 32
};

/* A thread's name in the timeline. */
void nbp_track_name(char name[NBP_TRACK_NAME_BYTES], long thread_id, long cell_thread_id);

#endif
