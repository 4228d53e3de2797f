/* Memory over time, in a fixed number of periods. When the run outgrows them, each two become one.
 *
 * No lock and no GIL. Set `period_ns` on a zeroed one. Times count from the profile's start. */
#ifndef NBP_TRACER_MEMORY_HISTORY_H
#define NBP_TRACER_MEMORY_HISTORY_H

#include <stddef.h>
#include <stdint.h>

enum {
    NBP_MOST_PERIODS = 240,
    NBP_MOST_HOLDERS = 8,
};

/* Lines that hold most, in no order. One that grows past the smallest takes its place. */
typedef struct {
    uint32_t lines[NBP_MOST_HOLDERS];
    int64_t held_bytes[NBP_MOST_HOLDERS];
} nbp_holders;

typedef struct {
    int64_t high_bytes;     /* the most that was held */
    int64_t resident_bytes; /* the highest reading; 0 without one */
    /* The line that raised `high_bytes` most, by a running vote: `lead_bytes` is its lead. */
    uint32_t line;
    int64_t lead_bytes;
    nbp_holders holders; /* at the moment of `high_bytes` */
} nbp_period;

typedef struct {
    nbp_period periods[NBP_MOST_PERIODS];
    size_t count;
    int64_t period_ns, held_bytes;
    nbp_holders holders;
} nbp_history;

/* The period of `now_ns`, which it adds if need be. */
nbp_period *nbp_history_reach(nbp_history *history, int64_t now_ns);

/* `line` has just changed what is held to `held_bytes`, and its own part to `line_bytes`. */
void nbp_history_note(nbp_history *history, int64_t now_ns, int64_t held_bytes, uint32_t line,
                      int64_t line_bytes);

#endif
