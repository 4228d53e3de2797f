#include "magics/report/findings/function_costs.h"

#include <stdlib.h>

/* A decorator's wrapper has a name that means nothing to its caller. */
static bool is_entry(const nbp_function_row *function) {
    return function->is_own <= 0 && !strstr(function->name, "<locals>");
}

typedef struct {
    int64_t entry; /* the function that is blamed for the path */
    bool is_under_own_code;
} path_blame;

/* A library's inner functions are nothing that the user can change, so their time is blamed on the
 * call that entered the library. Returns the time under the user's own code. */
static int64_t find_entries(const nbp_profile *profile, path_blame *paths) {
    const nbp_function_row *functions = profile->functions.items;
    int64_t own_ns = 0;
    for (size_t at = 0; at < profile->call_paths.count; at++) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        const path_blame *parent = path->parent >= 0 ? &paths[path->parent] : NULL;
        bool is_own = functions[path->function].is_own > 0;
        bool is_inner = parent && !is_own && is_entry(&functions[parent->entry]);
        paths[at] = (path_blame){is_inner ? parent->entry : path->function,
                                 is_own || (parent && parent->is_under_own_code)};
        own_ns = paths[at].is_under_own_code && !nbp_is_of_worker(path)
                     ? nbp_plus(own_ns, path->self_ns)
                     : own_ns;
    }
    return own_ns;
}

/* Of `ns` in `function`, all but the waits for a device. */
static int64_t on_host(const nbp_function_row *function, int64_t ns) {
    return nbp_minus(ns, nbp_portion(ns, function->figures.wait_ns, function->figures.self_ns));
}

static void blame(const nbp_costs *costs, int64_t *blamed_ns, path_blame *paths) {
    const nbp_profile *profile = costs->profile;
    /* Where own code explains the run, a library's own threads were as a rule only waiting. */
    bool own_only = find_entries(profile, paths) > costs->run_ns / 2;
    for (size_t at = 0; at < profile->call_paths.count; at++) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        if (!nbp_is_of_worker(path) && (!own_only || paths[at].is_under_own_code)) {
            int64_t *sum_ns = &blamed_ns[paths[at].entry];
            *sum_ns = nbp_plus(*sum_ns,
                               on_host(&profile->functions.items[path->function], path->self_ns));
        }
    }
    for (size_t at = 0; !profile->call_paths.count && at < profile->functions.count; at++) {
        const nbp_function_row *function = &profile->functions.items[at];
        blamed_ns[at] = on_host(function, function->figures.self_ns);
    }
}

static void add_costs(nbp_costs *costs, const int64_t *blamed_ns) {
    const nbp_profile *profile = costs->profile;
    int64_t wait_ns = 0, sum_ns = 0;
    for (size_t at = 0; at < profile->functions.count; at++) {
        wait_ns = nbp_plus(wait_ns, profile->functions.items[at].figures.wait_ns);
        sum_ns = nbp_plus(sum_ns, blamed_ns[at]);
    }
    sum_ns = nbp_plus(sum_ns, wait_ns);
    /* Functions have no time in await of their own, so only a gap shows it. */
    if (sum_ns < costs->run_ns / 2) {
        nbp_cost_add_timed(&costs->lines.items[0].by_cause[NBP_FOUND_UNKNOWN],
                           costs->run_ns - sum_ns);
    }
    nbp_cost_add_timed(&costs->lines.items[0].by_cause[NBP_FOUND_DEVICE],
                       nbp_portion(wait_ns, costs->run_ns, sum_ns));
    for (size_t at = 0; at < profile->functions.count; at++) {
        int64_t ns = nbp_portion(blamed_ns[at], costs->run_ns, sum_ns);
        nbp_line_costs *added = ns > costs->run_ns / 100 ? nbp_costs_add(costs) : NULL;
        if (added) {
            const nbp_function_row *function = &profile->functions.items[at];
            added->function = (int64_t)at;
            added->device_ns = nbp_larger(function->is_own > 0 ? function->figures.self_device_ns
                                                               : function->figures.device_ns,
                                          0);
            nbp_cost_add_timed(&added->by_cause[NBP_FOUND_UNKNOWN], ns);
        }
    }
}

void nbp_add_function_costs(nbp_costs *costs) {
    int64_t *blamed_ns = calloc(costs->profile->functions.count + 1, sizeof *blamed_ns);
    path_blame *paths = calloc(costs->profile->call_paths.count + 1, sizeof *paths);
    if (blamed_ns && paths) {
        blame(costs, blamed_ns, paths);
        add_costs(costs, blamed_ns);
    } else {
        costs->failed = true;
    }
    free(blamed_ns);
    free(paths);
}
