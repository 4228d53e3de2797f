/* A run's elapsed time, divided by line and by cause. The findings are its largest parts.
 *
 * One thread, no GIL. It points into the profile. */
#ifndef NBP_MAGICS_REPORT_FINDINGS_COSTS_H
#define NBP_MAGICS_REPORT_FINDINGS_COSTS_H

#include "magics/report/findings/causes.h"
#include "magics/report/findings/worker_waits.h"

enum {
    NBP_FEWEST_SAMPLES = 3 /* fewer on one line may be chance */
};

typedef struct {
    int64_t ns;
    bool is_timed; /* it rests on a clock, and not only on `samples` */
    int64_t samples;
    const nbp_moment_row *moment; /* the longest of them, or NULL */
} nbp_cost;

typedef struct {
    const char *file, *source;
    int64_t line, cell;
    int64_t function;        /* set instead of a line where only functions were timed */
    const nbp_line_row *row; /* in `lines` if it is traced, else in `inner_lines`, or NULL */
    bool is_traced;
    /* The index of the traced line whose self figures cover it: its own, one above it, or 0. */
    size_t traced;
    int64_t frame, frame_ns; /* the stack with its longest moment, else any, else NBP_NONE */
    int64_t samples;         /* of all causes */
    int64_t device_ns;       /* the work that it launched itself */
    int64_t row_ns;          /* all but its output, before some causes are gathered on one line */
    int64_t below_ns; /* the `row_ns` of the inner lines and the lines of workers that it covers */
    nbp_cost by_cause[NBP_FOUND_COUNT];
} nbp_line_costs;

typedef struct {
    const nbp_profile *profile;
    int64_t run_ns;                  /* the wall time less the probes' cost */
    NBP_ARRAY(nbp_line_costs) lines; /* the first has the time that is on no line */
    NBP_ARRAY(size_t) line_of_frame; /* for each of the profile's frames, an index in `lines` */
    nbp_map files, by_file_and_line;
    nbp_line_waits worker_waits;
    size_t waiter; /* the line that waited longest for a device, or 0 */
    int64_t longest_wait_ns;
    int64_t launches, device_ns; /* of the whole profile */
    bool follows_lines; /* each traced line has its own time, and samples only divide that */
    bool is_divided;    /* lines or moments could divide the run. If not, only functions can */
    bool failed;        /* memory ran out */
} nbp_costs;

/* `costs` starts zeroed, and must be freed even if it failed. */
void nbp_costs_build(nbp_costs *costs, const nbp_profile *profile);
void nbp_costs_free(nbp_costs *costs);

/* An index in `lines`. 0 for a line that has no costs. */
size_t nbp_costs_find(const nbp_costs *costs, const char *file, int64_t line);

/* Appends a row that has no line and no time. NULL when memory runs out. */
nbp_line_costs *nbp_costs_add(nbp_costs *costs);

static inline void nbp_cost_add_timed(nbp_cost *cost, int64_t ns) {
    if (ns > 0) {
        cost->ns = nbp_plus(cost->ns, ns);
        cost->is_timed = true;
    }
}

#endif
