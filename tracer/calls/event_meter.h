/* Measures what one of Python's events costs in the code that is running now.
 *
 * The same event can cost four times as much in a large library as in a calibration loop, because
 * the library pushes the interpreter's code for it out of the processor's caches and predictors. So
 * now and then a burst of events is timed, on both sides of the callback:
 *
 *     ... callback | gap | callback | gap | callback ...
 *
 * A gap holds Python's delivery of an event, and whatever the program did meanwhile. In an empty
 * gap the program did next to nothing, as between the report of a call and that of its callee's
 * start. So empty gaps show the delivery alone.
 *
 * Timing changes the branches that lead to a gap, and the processor mispredicts them until it has
 * learnt them anew. So a burst only stores records, and only its last events are read.
 *
 * Used under the GIL. */
#ifndef NBP_TRACER_CALLS_EVENT_METER_H
#define NBP_TRACER_CALLS_EVENT_METER_H

#include "tracer/calls/call_tree.h"

enum {
    NBP_READ_EVENTS = 128 /* at the end of a burst; a power of two */
};

typedef enum {
    NBP_METERED_OTHER,
    NBP_METERED_CALL,        /* of anything but a Python function */
    NBP_METERED_PYTHON_CALL, /* at its site */
    NBP_METERED_PLAIN_START, /* of a function that packs no arguments, and is no generator */
    NBP_METERED_NATIVE_RETURN,
} nbp_metered_kind;

typedef struct {
    int64_t start_ticks, end_ticks; /* of the callback */
    int64_t charged_ticks;          /* the part of that which it has accounted for itself */
    uint32_t path;                  /* that the thread went on with */
    nbp_metered_kind kind;
} nbp_metered_event;

/* A zeroed one begins with a burst. */
typedef struct {
    int32_t untimed_left;    /* events until the next burst; below 0 during one */
    int32_t pause_events;    /* between the last two bursts */
    uint32_t warming_rounds; /* how often a burst fills the array, before the last time */
    nbp_metered_event burst[NBP_READ_EVENTS];
} nbp_event_meter;

/* What a burst found. Each time includes one reading of the clock. */
typedef struct {
    double gap_ticks;       /* the mean of all gaps, without the longest quarter */
    double empty_gap_ticks; /* the same of the empty ones, or 0 if there was none */
    double callback_ticks;  /* the mean */
} nbp_event_reading;

/* Counts an event. Returns whether a burst is under way. */
static inline bool nbp_event_meter_is_due(nbp_event_meter *meter) {
    return __builtin_expect(--meter->untimed_left < 0, false);
}

/* The record to fill for the event that was due, or NULL if the burst is complete. */
static inline nbp_metered_event *nbp_event_meter_record(nbp_event_meter *meter) {
    uint32_t at = (uint32_t)(-1 - meter->untimed_left);
    return at / NBP_READ_EVENTS <= meter->warming_rounds ? &meter->burst[at % NBP_READ_EVENTS]
                                                         : NULL;
}

/* Of the latest complete burst, whose paths are those of `tree`. */
nbp_event_reading nbp_event_meter_read(const nbp_event_meter *meter, const nbp_call_tree *tree);

/* Sets the time of the next burst. */
void nbp_event_meter_pause(nbp_event_meter *meter);

#endif
