#include "tracer/calls/event_meter.h"

enum {
    /* The pause doubles up to the longest, so that a short run gets readings too. */
    FIRST_PAUSE_EVENTS = 512,
    LONGEST_PAUSE_EVENTS = 32768,
    PAUSE_PER_WARMING_EVENT = 32,
    MOST_TICKS = 1 << 14, /* microseconds, on any clock */
    /* A callback that took longer than this many gaps was interrupted. */
    MOST_GAPS_PER_CALLBACK = 8,
};

typedef struct {
    int32_t items[NBP_READ_EVENTS], count;
} times;

static int32_t within(int64_t ticks, int64_t most_ticks) {
    return (int32_t)(ticks < 0 ? 0 : ticks < most_ticks ? ticks : most_ticks);
}

static int32_t count_up_to(const times *all, int32_t most_ticks) {
    int32_t count = 0;
    for (int32_t at = 0; at < all->count; at++) {
        count += all->items[at] <= most_ticks;
    }
    return count;
}

/* Of the shortest three quarters. The rest may hold an interrupt, or a list that grows. Their limit
 * is found by bisection, which is several times quicker than qsort here. */
static double trimmed_mean(const times *all) {
    int32_t kept = (all->count * 3 + 3) / 4, limit = 0;
    for (int32_t step = MOST_TICKS; step; step /= 2) {
        limit += count_up_to(all, limit + step - 1) < kept ? step : 0;
    }
    int32_t sum = kept * limit;
    for (int32_t at = 0; at < all->count; at++) {
        sum -= all->items[at] < limit ? limit - all->items[at] : 0;
    }
    return kept ? (double)sum / kept : 0;
}

static bool is_empty(const nbp_metered_event *before, const nbp_metered_event *after,
                     const nbp_call_tree *tree) {
    if (before->kind == NBP_METERED_CALL && after->kind == NBP_METERED_NATIVE_RETURN) {
        return tree->functions.items[tree->paths.items[before->path].function].is_trivial;
    }
    return before->kind == NBP_METERED_PYTHON_CALL && after->kind == NBP_METERED_PLAIN_START;
}

nbp_event_reading nbp_event_meter_read(const nbp_event_meter *meter, const nbp_call_tree *tree) {
    const nbp_metered_event *first = meter->burst + 1;
    const nbp_metered_event *end = meter->burst + NBP_READ_EVENTS;
    times gaps = {0}, empty_gaps = {0};
    for (const nbp_metered_event *event = first; event < end; event++) {
        int32_t ticks = within(event->start_ticks - event[-1].end_ticks, MOST_TICKS);
        gaps.items[gaps.count++] = ticks;
        if (is_empty(&event[-1], event, tree)) {
            empty_gaps.items[empty_gaps.count++] = ticks;
        }
    }
    nbp_event_reading reading = {.gap_ticks = trimmed_mean(&gaps),
                                 .empty_gap_ticks = trimmed_mean(&empty_gaps)};
    int64_t most_ticks = (int64_t)(MOST_GAPS_PER_CALLBACK * reading.gap_ticks), sum = 0;
    for (const nbp_metered_event *event = first; event < end; event++) {
        sum += within(event->end_ticks - event->start_ticks - event->charged_ticks, most_ticks);
    }
    reading.callback_ticks = (double)sum / gaps.count;
    return reading;
}

void nbp_event_meter_pause(nbp_event_meter *meter) {
    meter->pause_events = meter->pause_events
                              ? within(meter->pause_events * INT64_C(2), LONGEST_PAUSE_EVENTS)
                              : FIRST_PAUSE_EVENTS;
    meter->warming_rounds =
        (uint32_t)meter->pause_events / PAUSE_PER_WARMING_EVENT / NBP_READ_EVENTS;
    /* The clock's last digits make it uneven, so that bursts do not fall into step with a loop. */
    uint64_t digits = (uint64_t)meter->burst[0].start_ticks;
    meter->untimed_left =
        meter->pause_events / 2 + (int32_t)(digits % (uint64_t)(meter->pause_events - 1));
}
