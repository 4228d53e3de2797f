#include "magics/report/views/busy_calls.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "magics/report/views/library_threads.h"
#include "magics/report/views/worker_slices.h"
#include "tracer/sampling/roles.h"

typedef struct {
    bool is_under_own_code, leads_to_own_code;
    int64_t idle_ns; /* here and below */
} path_notes;

/* A row without samples, as in an earlier release's profile, is judged by its name. */
static bool waits(const nbp_function_row *function) {
    static const char blocking[] =
        "?(*.)@(acquire|get|poll|select|sleep|wait|join|read|recv|recv_into|accept|waitpid)";
    const nbp_figures *figures = &function->figures;
    if (figures->blocked_ns >= 0) {
        return figures->blocked_ns > figures->self_ns / 2;
    }
    return function->name && fnmatch(blocking, function->name, FNM_EXTMATCH) == 0;
}

/* False if no path has own code. There is then no telling which thread the user waited for. */
static bool find_own_code(const nbp_profile *profile, path_notes *notes) {
    bool has_any = false;
    for (size_t at = 0; at < profile->call_paths.count; at++) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        const nbp_function_row *function = &profile->functions.items[path->function];
        notes[at].leads_to_own_code = function->is_own > 0 || nbp_is_top_level(function);
        notes[at].is_under_own_code = notes[at].leads_to_own_code ||
                                      (path->parent >= 0 && notes[path->parent].is_under_own_code);
        has_any |= notes[at].leads_to_own_code && !nbp_is_of_worker(path);
    }
    return has_any;
}

static void take_waits_from_paths(nbp_busy_calls *calls, const nbp_profile *profile,
                                  path_notes *notes) {
    for (size_t at = profile->call_paths.count; at-- > 0;) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        nbp_busy_path *busy = &calls->paths[at];
        if (nbp_is_of_worker(path)) {
            continue;
        }
        if (!notes[at].is_under_own_code && waits(&profile->functions.items[path->function])) {
            notes[at].idle_ns = nbp_plus(notes[at].idle_ns, busy->self_ns);
            busy->self_ns = 0;
        }
        busy->total_ns = nbp_minus(busy->total_ns, notes[at].idle_ns);
        /* The moments around a wait are no work of note. */
        busy->is_idle = !notes[at].leads_to_own_code && busy->total_ns < notes[at].idle_ns / 20 &&
                        busy->total_ns <= nbp_run_ns(profile) / 20;
        if (path->parent >= 0) {
            notes[path->parent].idle_ns = nbp_plus(notes[path->parent].idle_ns, notes[at].idle_ns);
            notes[path->parent].leads_to_own_code |= notes[at].leads_to_own_code;
        }
    }
}

static void take_waits_from_functions(nbp_busy_calls *calls, const nbp_profile *profile) {
    for (size_t at = 0; at < profile->call_paths.count; at++) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        nbp_busy_path *busy = &calls->paths[at];
        nbp_busy_function *function = &calls->functions[path->function];
        if (nbp_is_of_worker(path)) {
            continue;
        }
        if (busy->is_idle || (path->parent >= 0 && calls->paths[path->parent].is_idle)) {
            *busy = (nbp_busy_path){.is_idle = true};
            function->is_idle = true;
            function->row.calls =
                path->calls > 0 ? nbp_minus(function->row.calls, path->calls) : function->row.calls;
        }
        nbp_figures *figures = &function->row.figures;
        int64_t idle_ns = nbp_minus(path->self_ns, busy->self_ns);
        calls->idle_ns = nbp_plus(calls->idle_ns, idle_ns);
        if (busy->total_ns < path->total_ns) {
            figures->self_ns = nbp_minus(figures->self_ns, idle_ns);
            figures->blocked_ns = figures->blocked_ns > 0 ? nbp_minus(figures->blocked_ns, idle_ns)
                                                          : figures->blocked_ns;
            figures->total_ns = nbp_larger(
                nbp_minus(figures->total_ns, path->total_ns - busy->total_ns), figures->self_ns);
            figures->error_ns = NBP_NONE; /* it was that of the whole */
        }
    }
    for (size_t at = 0; at < profile->call_paths.count; at++) {
        calls->functions[profile->call_paths.items[at].function].is_idle &=
            calls->paths[at].is_idle || nbp_is_of_worker(&profile->call_paths.items[at]);
    }
    for (size_t at = 0; at < profile->functions.count; at++) {
        calls->functions[at].is_idle &=
            calls->functions[at].worker_self_ns <= nbp_run_ns(profile) / 100;
    }
}

/* For each path, NBP_SLICE_COMPILE, NBP_SLICE_IMPORT or NBP_SLICE_OUTPUT if it is under such work,
 * or else NBP_SLICE_CPU. NULL when memory runs out. */
static nbp_slice_id *find_purposes(const nbp_profile *profile) {
    nbp_slice_id *purposes = calloc(profile->call_paths.count + 1, sizeof *purposes);
    for (size_t at = 0; purposes && at < profile->call_paths.count; at++) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        const nbp_function_row *function = &profile->functions.items[path->function];
        nbp_slice_id above = path->parent >= 0 ? purposes[path->parent] : NBP_SLICE_CPU;
        bool is_of_note =
            function->file && function->name && path->total_ns > nbp_run_ns(profile) / 10000;
        nbp_role role = is_of_note ? nbp_role_of(function->file, function->name) : NBP_NO_ROLE;
        purposes[at] = role == NBP_ROLE_COMPILES || above == NBP_SLICE_COMPILE ? NBP_SLICE_COMPILE
                       : role == NBP_ROLE_IMPORTS                              ? NBP_SLICE_IMPORT
                       : role == NBP_ROLE_DISPLAYS                             ? NBP_SLICE_OUTPUT
                                                                               : above;
    }
    return purposes;
}

/* Paths have no causes of their own, so each takes those of its function, or else its purpose. */
static bool sum_causes(nbp_busy_calls *calls, const nbp_profile *profile) {
    nbp_slice_id *purposes = find_purposes(profile);
    double *for_workers = purposes ? nbp_parts_for_workers(calls, profile) : NULL;
    nbp_slices *below = for_workers ? calloc(profile->call_paths.count + 1, sizeof *below) : NULL;
    for (size_t at = profile->call_paths.count; below && at-- > 0;) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        nbp_busy_function *function = &calls->functions[path->function];
        nbp_slices own = nbp_slices_of(&function->row.figures);
        own.ns[NBP_SLICE_WORKERS] =
            nbp_portion(own.ns[NBP_SLICE_BLOCKED], (int64_t)(for_workers[at] * 1000), 1000);
        own.ns[NBP_SLICE_BLOCKED] -= own.ns[NBP_SLICE_WORKERS];
        int64_t blocked_ns = own.ns[NBP_SLICE_BLOCKED];
        own.ns[NBP_SLICE_BLOCKED] = nbp_minus(blocked_ns, function->pool_ns);
        own.ns[NBP_SLICE_CPU] += blocked_ns - own.ns[NBP_SLICE_BLOCKED];
        if (purposes[at] != NBP_SLICE_CPU) {
            own = (nbp_slices){.cores = own.cores};
            own.ns[purposes[at]] = calls->paths[at].self_ns;
        }
        nbp_slices_add(&function->self_slices, &own, calls->paths[at].self_ns);
        nbp_slices_add(&below[at], &own, calls->paths[at].self_ns);
        int64_t ns = nbp_slices_sum(&below[at]);
        nbp_slices_add(&function->total_slices, &below[at], ns);
        if (path->parent >= 0) {
            nbp_slices_add(&below[path->parent], &below[at], ns);
        }
    }
    bool ok = below != NULL;
    free(below);
    free(for_workers);
    free(purposes);
    return ok;
}

bool nbp_busy_calls_build(nbp_busy_calls *calls, const nbp_profile *profile) {
    calls->functions = calloc(profile->functions.count + 1, sizeof *calls->functions);
    calls->paths = calloc(profile->call_paths.count + 1, sizeof *calls->paths);
    path_notes *notes = calloc(profile->call_paths.count + 1, sizeof *notes);
    bool ok = calls->functions && calls->paths && notes;
    for (size_t at = 0; ok && at < profile->functions.count; at++) {
        calls->functions[at].row = profile->functions.items[at];
    }
    for (size_t at = 0; ok && at < profile->call_paths.count; at++) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        int64_t *worker_self_ns = &calls->functions[path->function].worker_self_ns;
        if (nbp_is_of_worker(path)) {
            *worker_self_ns = nbp_plus(*worker_self_ns, path->self_ns);
        } else {
            calls->paths[at] =
                (nbp_busy_path){.self_ns = path->self_ns, .total_ns = path->total_ns};
        }
    }
    if (ok && find_own_code(profile, notes)) {
        take_waits_from_paths(calls, profile, notes);
        take_waits_from_functions(calls, profile);
    }
    ok = ok && nbp_count_library_threads(calls, profile);
    for (size_t at = 0; ok && at < profile->functions.count; at++) {
        calls->self_ns = nbp_plus(calls->self_ns, calls->functions[at].row.figures.self_ns);
    }
    if (ok) {
        nbp_find_waits_for_pools(calls, profile);
    }
    free(notes);
    return ok && sum_causes(calls, profile);
}

void nbp_busy_calls_free(nbp_busy_calls *calls) {
    free(calls->functions);
    free(calls->paths);
}
