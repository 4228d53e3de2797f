#include "magics/report/views/library_threads.h"

#include <stdlib.h>

#include "tracer/profile/figures.h"

static bool is_threads(const nbp_function_row *function) {
    return !function->file && function->name && strcmp(function->name, NBP_LIBRARY_THREADS) == 0;
}

/* Takes the threads' time out of the caller's wait. Returns the part that went beyond the wait. */
static int64_t replace_wait(nbp_busy_path *caller, nbp_figures *function, int64_t threads_ns) {
    int64_t wait_ns = nbp_portion(caller->self_ns, function->blocked_ns, function->self_ns);
    wait_ns = wait_ns < threads_ns ? wait_ns : threads_ns;
    if (wait_ns > 0) {
        int64_t left_ns = nbp_minus(function->self_ns, wait_ns);
        if (function->process_cpu_ns > 0) {
            function->process_cpu_ns =
                nbp_portion(function->process_cpu_ns, left_ns, function->self_ns);
        }
        caller->self_ns = nbp_minus(caller->self_ns, wait_ns);
        function->self_ns = left_ns;
        function->blocked_ns = nbp_minus(function->blocked_ns, wait_ns);
    }
    return nbp_minus(threads_ns, wait_ns);
}

static bool is_recursive(const nbp_profile *profile, const nbp_call_path_row *path) {
    for (int64_t at = path->parent; at >= 0; at = profile->call_paths.items[at].parent) {
        if (profile->call_paths.items[at].function == path->function) {
            return true;
        }
    }
    return false;
}

bool nbp_count_library_threads(nbp_busy_calls *calls, const nbp_profile *profile) {
    int64_t *beyond_ns = calloc(profile->call_paths.count + 1, sizeof *beyond_ns);
    for (size_t at = profile->call_paths.count; beyond_ns && at-- > 0;) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        nbp_busy_function *function = &calls->functions[path->function];
        if (beyond_ns[at]) {
            calls->paths[at].total_ns = nbp_plus(calls->paths[at].total_ns, beyond_ns[at]);
            function->threads_ns =
                nbp_plus(function->threads_ns, is_recursive(profile, path) ? 0 : beyond_ns[at]);
        }
        if (path->parent >= 0) {
            int64_t caller = profile->call_paths.items[path->parent].function;
            int64_t ns = is_threads(&function->row)
                             ? replace_wait(&calls->paths[path->parent],
                                            &calls->functions[caller].row.figures, path->total_ns)
                             : beyond_ns[at];
            beyond_ns[path->parent] = nbp_plus(beyond_ns[path->parent], ns);
        }
    }
    bool ok = beyond_ns != NULL;
    free(beyond_ns);
    return ok;
}

static int64_t blocked_on_host_ns(const nbp_figures *figures) {
    return nbp_minus(figures->blocked_ns, figures->wait_ns);
}

/* As much of its wait as the other threads' processor time can account for. */
static int64_t most_pool_ns(const nbp_figures *figures) {
    enum {
        MOST_WAIT_PER_CPU = 20 /* on a busy machine, a pool gets a small part of a core */
    };
    int64_t wait_ns = blocked_on_host_ns(figures);
    return nbp_portion(wait_ns, nbp_minus(figures->process_cpu_ns, figures->cpu_ns),
                       wait_ns / MOST_WAIT_PER_CPU);
}

static bool is_computing(nbp_slice_id cause) {
    return cause != NBP_SLICE_BLOCKED && cause != NBP_SLICE_WORKERS && cause != NBP_SLICE_AWAIT &&
           cause != NBP_SLICE_OUTPUT && cause != NBP_SLICE_UNKNOWN;
}

void nbp_find_waits_for_pools(nbp_busy_calls *calls, const nbp_profile *profile) {
    int64_t surplus_ns = 0, most_ns = 0;
    for (size_t at = 0; at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        surplus_ns =
            nbp_plus(surplus_ns, is_computing(nbp_slice_named(moment->cause)) ? moment->ns : 0);
    }
    for (size_t at = 0; at < profile->functions.count; at++) {
        const nbp_figures *figures = &calls->functions[at].row.figures;
        surplus_ns =
            nbp_minus(surplus_ns, nbp_minus(figures->self_ns, blocked_on_host_ns(figures)));
        most_ns = nbp_plus(most_ns, most_pool_ns(figures));
    }
    for (size_t at = 0; at < profile->functions.count; at++) {
        nbp_busy_function *function = &calls->functions[at];
        function->pool_ns = nbp_portion(most_pool_ns(&function->row.figures), surplus_ns, most_ns);
    }
}
