#include "tracer/sampling/pace.h"

enum {
    FIRST_INTERVAL_NS = 100000,
    /* Whatever samples cost, a rest is at most the time so far over this. So they spread over a run
     * of any length, and their number grows only with its logarithm. */
    STEEPEST_RAMP = 3,
    /* A rest that followed the latest sample's cost alone would favour what comes after deep
     * stacks. */
    COST_MEMORY_SAMPLES = 8,
    /* A virtual machine's host can stall one sample for milliseconds, which says nothing of the
     * next. So a sample counts as at most this many usual ones, or as the least cap. */
    MOST_COST_RATIO = 3,
    LEAST_COST_CAP_NS = 50000,
    /* Beyond this, a pace gives up its `rest_per_cost` for its `least_rest_per_cost`. */
    LONG_REST_NS = 25000000,
};

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

int64_t nbp_pace_rest_ns(nbp_pace *pace, int64_t elapsed_ns, int64_t cost_ns) {
    int64_t cap_ns = larger(pace->usual_cost_ns * MOST_COST_RATIO, LEAST_COST_CAP_NS);
    pace->usual_cost_ns += (smaller(cost_ns, cap_ns) - pace->usual_cost_ns) / COST_MEMORY_SAMPLES;
    int64_t wanted_ns =
        smaller(larger(elapsed_ns / pace->ramp, FIRST_INTERVAL_NS), pace->interval_ns);
    int64_t affordable_ns = pace->usual_cost_ns * pace->rest_per_cost;
    if (pace->least_rest_per_cost) {
        int64_t least_ns = pace->usual_cost_ns * pace->least_rest_per_cost;
        affordable_ns = smaller(affordable_ns, larger(least_ns, LONG_REST_NS));
    }
    return larger(wanted_ns, smaller(affordable_ns, elapsed_ns / STEEPEST_RAMP));
}
