#include "tracer/calls/call_costs.h"

#include <math.h>

void nbp_cost_tracker_init(nbp_cost_tracker *tracker, const nbp_call_costs *calibrated) {
    *tracker = (nbp_cost_tracker){.calibrated = *calibrated,
                                  .processor_slowness = 1,
                                  .empty_gap_slowness = 1,
                                  .delivery_slowness = 1,
                                  .callback_ticks = calibrated->callback_ticks};
}

/* A calibrated cost is that of delivering `events`, and of their callbacks. */
static int64_t cost_now(const nbp_cost_tracker *tracker, int64_t calibrated_ticks, int events) {
    double delivery = (double)calibrated_ticks - events * tracker->calibrated.callback_ticks;
    return delivery > 0
               ? llround(delivery * tracker->delivery_slowness + events * tracker->callback_ticks)
               : calibrated_ticks;
}

static void update(const nbp_cost_tracker *tracker, nbp_call_costs *costs) {
    const nbp_call_costs *from = &tracker->calibrated;
    for (int kind = 0; kind < NBP_ENTRY_KINDS; kind++) {
        int64_t both = nbp_call_probe_ticks(from, kind), now = cost_now(tracker, both, 2);
        costs->entry[kind].callee_ticks = both ? now * from->entry[kind].callee_ticks / both : 0;
        costs->entry[kind].caller_ticks = now - costs->entry[kind].callee_ticks;
    }
    costs->timed_ticks = llround((double)from->timed_ticks * tracker->processor_slowness);
    costs->site_ticks = cost_now(tracker, from->site_ticks, 1);
    costs->ignored_ticks = cost_now(tracker, from->ignored_ticks, 2);
}

static void follow(double *figure, double reading, int memory_readings) {
    *figure += (reading - *figure) / memory_readings;
}

void nbp_cost_tracker_add_reference(nbp_cost_tracker *tracker, int64_t reference_task_ticks,
                                    nbp_call_costs *costs) {
    enum {
        MEMORY_READINGS = 8,
        MOST_CHANGE = 2 /* a slower reading was interrupted */
    };
    if (tracker->calibrated.reference_task_ticks <= 0) {
        return;
    }
    double slowness =
        (double)reference_task_ticks / (double)tracker->calibrated.reference_task_ticks;
    follow(&tracker->processor_slowness, fmin(slowness, tracker->processor_slowness * MOST_CHANGE),
           MEMORY_READINGS);
    if (!tracker->has_met_events) {
        tracker->delivery_slowness = tracker->processor_slowness;
    }
    update(tracker, costs);
}

void nbp_cost_tracker_add_burst(nbp_cost_tracker *tracker, nbp_event_reading reading,
                                nbp_call_costs *costs) {
    enum {
        MEMORY_READINGS = 2, /* the program may have moved on to other code */
        MOST_SLOWNESS = 8
    };
    const nbp_call_costs *from = &tracker->calibrated;
    if (from->gap_ticks <= 0 || from->empty_gap_ticks <= 0) {
        return;
    }
    double any = fmax(reading.gap_ticks - from->clock_ticks, 0) / from->gap_ticks;
    double empty =
        reading.empty_gap_ticks > 0
            ? fmax(reading.empty_gap_ticks - from->clock_ticks, 0) / from->empty_gap_ticks
            : tracker->processor_slowness;
    follow(&tracker->empty_gap_slowness, fmin(empty, MOST_SLOWNESS), MEMORY_READINGS);
    /* Every gap holds a delivery, so empty ones that are longer than the rest were not empty. */
    follow(&tracker->delivery_slowness, fmin(tracker->empty_gap_slowness, any), MEMORY_READINGS);
    follow(&tracker->callback_ticks, fmax(reading.callback_ticks - from->clock_ticks, 0),
           MEMORY_READINGS);
    tracker->has_met_events = true;
    update(tracker, costs);
}
