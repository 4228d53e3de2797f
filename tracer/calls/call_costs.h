/* What the function view's probes cost: as calibrated, and in the code that is running now.
 *
 * Used under the GIL. */
#ifndef NBP_TRACER_CALLS_CALL_COSTS_H
#define NBP_TRACER_CALLS_CALL_COSTS_H

#include "tracer/calls/event_meter.h"

typedef enum {
    NBP_ENTRY_CALL,
    NBP_ENTRY_RESUMPTION,
    NBP_ENTRY_NATIVE,
    NBP_ENTRY_KINDS
} nbp_entry_kind;

typedef struct {
    /* Of the probes for one entry and its exit: the parts that fall on the callee and the caller.
     */
    struct {
        int64_t callee_ticks, caller_ticks;
    } entry[NBP_ENTRY_KINDS];
    int64_t timed_ticks;   /* more for each probe that reads the clock */
    int64_t site_ticks;    /* of a report from the site that calls a Python function */
    int64_t ignored_ticks; /* of a call that is not listed, such as that of a Python class */

    /* What the readings below gave when those were measured. 0 for one that was not taken. */
    int64_t reference_task_ticks;
    double gap_ticks, empty_gap_ticks, callback_ticks; /* without the clock's own time */
    double clock_ticks;
} nbp_call_costs;

static inline int64_t nbp_call_probe_ticks(const nbp_call_costs *costs, nbp_entry_kind kind) {
    return costs->entry[kind].callee_ticks + costs->entry[kind].caller_ticks;
}

/* Turns readings into costs. Each of its figures follows the latest few. */
typedef struct {
    nbp_call_costs calibrated;
    /* Times, over the calibrated ones. */
    double processor_slowness, empty_gap_slowness, delivery_slowness;
    double callback_ticks;
    bool has_met_events;
} nbp_cost_tracker;

void nbp_cost_tracker_init(nbp_cost_tracker *tracker, const nbp_call_costs *calibrated);

/* These two take a reading, and bring `costs` up to date. The reference task only shows the
 * processor's speed, which is all there is to go by until a burst has had an empty gap. */
void nbp_cost_tracker_add_reference(nbp_cost_tracker *tracker, int64_t reference_task_ticks,
                                    nbp_call_costs *costs);
void nbp_cost_tracker_add_burst(nbp_cost_tracker *tracker, nbp_event_reading reading,
                                nbp_call_costs *costs);

#endif
