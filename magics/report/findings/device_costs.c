#include "magics/report/findings/device_costs.h"

#include <stdlib.h>

#include "magics/report/findings/expression.h"

/* The causes that give way to the device's, in the order in which each kind of time is sought. */
static const nbp_found waiting[] = {NBP_FOUND_BLOCKED, NBP_FOUND_LOOP_BLOCKED, NBP_FOUND_UNKNOWN,
                                    NBP_FOUND_CPU,     NBP_FOUND_GIL,          NBP_FOUND_COUNT};
static const nbp_found working[] = {NBP_FOUND_CPU, NBP_FOUND_LOOP_BLOCKED, NBP_FOUND_UNKNOWN,
                                    NBP_FOUND_GIL, NBP_FOUND_BLOCKED,      NBP_FOUND_COUNT};

/* Moves up to `wanted_ns` of the line's time to `cause`, and returns how much it found. */
static int64_t move(nbp_line_costs *line, const nbp_found *from, nbp_found cause,
                    int64_t wanted_ns) {
    nbp_cost *to = &line->by_cause[cause];
    int64_t moved_ns = 0;
    for (; *from != NBP_FOUND_COUNT && moved_ns < wanted_ns; from++) {
        nbp_cost *cost = &line->by_cause[*from];
        int64_t ns = nbp_portion(cost->ns, wanted_ns - moved_ns, cost->ns);
        to->moment = !to->moment && ns ? cost->moment : to->moment;
        cost->ns -= ns;
        moved_ns += ns;
    }
    nbp_cost_add_timed(to, moved_ns);
    return moved_ns;
}

/* A traced line's self_device_ns covers the inner lines below it, so theirs is taken off. */
static void find_launchers(nbp_costs *costs) {
    nbp_line_costs *lines = costs->lines.items;
    for (size_t at = 0; at < costs->lines.count; at++) {
        lines[at].device_ns = lines[at].row ? nbp_larger(lines[at].row->figures.self_device_ns, 0)
                                            : lines[at].device_ns;
    }
    int64_t stray_ns = 0, traced_ns = 0;
    for (size_t at = 0; at < costs->lines.count; at++) {
        if (lines[at].row && !lines[at].is_traced) {
            nbp_line_costs *above = &lines[lines[at].traced];
            stray_ns = nbp_plus(stray_ns, nbp_minus(lines[at].device_ns, above->device_ns));
            above->device_ns = nbp_minus(above->device_ns, lines[at].device_ns);
        }
    }
    for (size_t at = 0; at < costs->lines.count; at++) {
        traced_ns = lines[at].is_traced ? nbp_plus(traced_ns, lines[at].device_ns) : traced_ns;
    }
    /* An inner line may have several callers, or no stack at all. */
    for (size_t at = 0; at < costs->lines.count; at++) {
        if (lines[at].is_traced) {
            lines[at].device_ns -= nbp_portion(lines[at].device_ns, stray_ns, traced_ns);
        }
    }
}

/* `left_ns` has room for a number for each line. */
static void move_waits(nbp_costs *costs, int64_t *left_ns) {
    nbp_line_costs *lines = costs->lines.items;
    for (size_t at = 0; at < costs->lines.count; at++) {
        left_ns[at] = lines[at].is_traced ? lines[at].row->figures.wait_ns : 0;
    }
    for (size_t at = 0; at < costs->lines.count; at++) {
        if (lines[at].row && !lines[at].is_traced) {
            int64_t ns =
                move(&lines[at], waiting, NBP_FOUND_DEVICE, lines[at].row->figures.wait_ns);
            left_ns[lines[at].traced] = nbp_minus(left_ns[lines[at].traced], ns);
        }
    }
    for (size_t at = 0; at < costs->lines.count; at++) {
        if (lines[at].is_traced) {
            move(&lines[at], waiting, NBP_FOUND_DEVICE, left_ns[at]);
        }
    }
}

/* The finding belongs to the line that gave the device the work, not to those that waited. */
static void blame_waits_on_launcher(nbp_costs *costs) {
    nbp_line_costs *lines = costs->lines.items;
    size_t launcher = 0;
    int64_t sum_ns = nbp_larger(costs->profile->device_tail_ns, 0);
    for (size_t at = 0; at < costs->lines.count; at++) {
        nbp_cost *cost = &lines[at].by_cause[NBP_FOUND_DEVICE];
        if (cost->ns > costs->longest_wait_ns) {
            costs->longest_wait_ns = cost->ns;
            costs->waiter = at;
        }
        sum_ns = nbp_plus(sum_ns, cost->ns);
        cost->ns = 0;
        launcher = lines[at].device_ns > lines[launcher].device_ns ? at : launcher;
    }
    nbp_cost_add_timed(&lines[launcher].by_cause[NBP_FOUND_DEVICE], sum_ns);
}

static int64_t working_ns(const nbp_line_costs *line) {
    int64_t sum_ns = 0;
    for (const nbp_found *cause = working; *cause != NBP_FOUND_COUNT; cause++) {
        sum_ns = nbp_plus(sum_ns, line->by_cause[*cause].ns);
    }
    return sum_ns;
}

/* `launches` has room for a number for each line. */
static void move_launches(nbp_costs *costs, int64_t *launches) {
    enum {
        MANY_LAUNCHES = 100,
        SHORT_WORK_NS = 50000,
        SLOWEST_LAUNCH_NS = 1000000, /* a line that takes longer for each is doing something else */
    };
    if (costs->launches < MANY_LAUNCHES || costs->device_ns / costs->launches >= SHORT_WORK_NS) {
        return;
    }
    nbp_line_costs *lines = costs->lines.items;
    memset(launches, 0, costs->lines.count * sizeof *launches);
    for (size_t at = 0; at < costs->profile->device_ops.count; at++) {
        const nbp_device_op_row *op = &costs->profile->device_ops.items[at];
        size_t index = nbp_costs_find(costs, op->file, op->line);
        launches[index] = nbp_plus(launches[index], op->count);
    }
    for (size_t at = 1; at < costs->lines.count; at++) {
        /* Launches are counted by traced line. Without one, go by the share of the device's time.
         */
        int64_t count = launches[at]
                            ? launches[at]
                            : nbp_portion(costs->launches, lines[at].device_ns, costs->device_ns);
        int64_t host_ns = working_ns(&lines[at]);
        if (lines[at].device_ns > 0 && host_ns / 2 > lines[at].device_ns &&
            host_ns / SLOWEST_LAUNCH_NS < count) {
            move(&lines[at], working, NBP_FOUND_LAUNCHES, host_ns);
        }
    }
}

const nbp_dispatch_row *nbp_fallback_in(const nbp_profile *profile, const char *source) {
    const nbp_dispatch_row *top = NULL;
    for (size_t at = 0; source && at < profile->dispatches.count; at++) {
        const nbp_dispatch_row *row = &profile->dispatches.items[at];
        const char *dot = strrchr(row->name, '.'), *method = dot ? dot + 1 : row->name;
        if (row->fallback_calls > 0 && (!top || row->fallback_ns > top->fallback_ns) &&
            nbp_find_name(source, method)) {
            top = row;
        }
    }
    return top;
}

/* How likely it is that a line made a call that fell back. */
typedef enum {
    UNLIKELY,
    IS_BELOW_TRACED_CALLER,
    IS_TRACED_CALLER,
    ENTERED_ACCELERATOR,
    NAMES_THE_CALL,
} likelihood;

static likelihood likelihood_of(const nbp_costs *costs, const nbp_line_costs *line) {
    const nbp_profile *profile = costs->profile;
    if (nbp_fallback_in(profile, line->function >= 0 ? profile->functions.items[line->function].name
                                                     : line->source)) {
        return NAMES_THE_CALL;
    }
    if (line->frame >= 0 &&
        nbp_matches("*/@(cudf|cuml)/*", profile->frames.items[line->frame].callee_file)) {
        return ENTERED_ACCELERATOR;
    }
    return line->is_traced ? IS_TRACED_CALLER : line->traced ? IS_BELOW_TRACED_CALLER : UNLIKELY;
}

/* `left_ns` has room for a number for each line. A fallback is timed by traced line, or else only
 * for the whole profile. Within that, it goes to the likeliest lines first. */
static void move_fallbacks(nbp_costs *costs, int64_t *left_ns) {
    const nbp_profile *profile = costs->profile;
    memset(left_ns, 0, costs->lines.count * sizeof *left_ns);
    for (size_t at = 0; at < profile->dispatches.count; at++) {
        left_ns[0] = nbp_plus(left_ns[0], profile->dispatches.items[at].fallback_ns);
    }
    for (size_t at = 0; at < profile->line_dispatches.count; at++) {
        const nbp_line_dispatch_row *routed = &profile->line_dispatches.items[at];
        const nbp_line_row *row = &profile->lines.items[routed->line_row];
        size_t index = nbp_costs_find(costs, row->file, row->line);
        left_ns[0] = nbp_minus(left_ns[0], routed->fallback_ns);
        left_ns[index] = nbp_plus(left_ns[index], routed->fallback_ns);
    }
    for (likelihood wanted = NAMES_THE_CALL; wanted > UNLIKELY; wanted--) {
        for (size_t at = 1; at < costs->lines.count; at++) {
            nbp_line_costs *line = &costs->lines.items[at];
            int64_t *budget_ns = &left_ns[line->traced];
            if (*budget_ns > 0 && likelihood_of(costs, line) == wanted) {
                *budget_ns -= move(line, working, NBP_FOUND_FALLBACK, *budget_ns);
            }
        }
    }
}

const nbp_device_op_row *nbp_top_device_op(const nbp_profile *profile) {
    const nbp_device_op_row *top = NULL;
    for (size_t at = 0; at < profile->device_ops.count; at++) {
        const nbp_device_op_row *op = &profile->device_ops.items[at];
        top = !top || op->device_ns > top->device_ns ? op : top;
    }
    return top;
}

void nbp_add_device_costs(nbp_costs *costs) {
    for (size_t at = 0; at < costs->profile->device_ops.count; at++) {
        const nbp_device_op_row *op = &costs->profile->device_ops.items[at];
        costs->launches = nbp_plus(costs->launches, op->count);
        costs->device_ns = nbp_plus(costs->device_ns, op->device_ns);
    }
    int64_t *by_line = calloc(costs->lines.count + 1, sizeof *by_line);
    if (!by_line) {
        costs->failed = true;
        return;
    }
    find_launchers(costs);
    move_waits(costs, by_line);
    blame_waits_on_launcher(costs);
    move_fallbacks(costs, by_line);
    move_launches(costs, by_line);
    free(by_line);
}
