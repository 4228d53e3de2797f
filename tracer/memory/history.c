#include "tracer/memory/history.h"

#include "tracer/profile/figures.h"

#include <stdlib.h>

static void raise_to(nbp_period *period, int64_t high_bytes, uint32_t line,
                     const nbp_holders *holders) {
    int64_t rise_bytes = high_bytes - period->high_bytes;
    if (rise_bytes <= 0) {
        return;
    }
    period->high_bytes = high_bytes;
    period->holders = *holders;
    period->lead_bytes += line == period->line ? rise_bytes : -rise_bytes;
    period->line = period->lead_bytes < 0 ? line : period->line;
    period->lead_bytes = llabs(period->lead_bytes);
}

static void halve(nbp_history *history) {
    for (size_t at = 0; at < NBP_MOST_PERIODS / 2; at++) {
        nbp_period joined = history->periods[2 * at], next = history->periods[2 * at + 1];
        raise_to(&joined, next.high_bytes, next.line, &next.holders);
        joined.resident_bytes = nbp_larger(joined.resident_bytes, next.resident_bytes);
        history->periods[at] = joined;
    }
    history->count = NBP_MOST_PERIODS / 2;
    history->period_ns *= 2;
}

nbp_period *nbp_history_reach(nbp_history *history, int64_t now_ns) {
    while (!history->count || (int64_t)history->count * history->period_ns <= now_ns) {
        if (history->count == NBP_MOST_PERIODS) {
            halve(history);
        }
        history->periods[history->count++] =
            (nbp_period){.high_bytes = history->held_bytes, .holders = history->holders};
    }
    return &history->periods[history->count - 1];
}

static void update(nbp_holders *holders, uint32_t line, int64_t held_bytes) {
    size_t least = 0;
    for (size_t at = 0; at < NBP_MOST_HOLDERS; at++) {
        if (holders->lines[at] == line) {
            holders->held_bytes[at] = held_bytes;
            return;
        }
        least = holders->held_bytes[at] < holders->held_bytes[least] ? at : least;
    }
    if (held_bytes > holders->held_bytes[least]) {
        holders->lines[least] = line;
        holders->held_bytes[least] = held_bytes;
    }
}

void nbp_history_note(nbp_history *history, int64_t now_ns, int64_t held_bytes, uint32_t line,
                      int64_t line_bytes) {
    nbp_period *period = nbp_history_reach(history, now_ns);
    if (line) {
        update(&history->holders, line, line_bytes);
    }
    raise_to(period, held_bytes, line, &history->holders);
    history->held_bytes = held_bytes;
}
