#include "magics/report/views/worker_slices.h"

#include <stdlib.h>

#include "magics/report/findings/worker_waits.h"
#include "magics/report/format/locations.h"

/* With the profile's strings, so their addresses stand for them. */
typedef struct {
    const char *file, *function, *callee;
} own_call;

static uint64_t key_of(own_call call) {
    return nbp_map_mix(nbp_map_mix((uintptr_t)call.file, (uintptr_t)call.function),
                       (uintptr_t)call.callee);
}

static int64_t ns_of(const nbp_map *sums, own_call call) {
    return (int64_t)nbp_map_get(sums, key_of(call));
}

static bool add(nbp_map *sums, own_call call, int64_t ns) {
    return ns <= 0 || nbp_map_put(sums, key_of(call), (uint64_t)nbp_plus(ns_of(sums, call), ns));
}

static bool sum_waits(nbp_map *sums, const nbp_profile *profile) {
    bool ok = true;
    for (size_t at = 0; ok && at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        const nbp_frame_row *waiter =
            moment->frame >= 0 && nbp_slice_named(moment->cause) == NBP_SLICE_WORKERS
                ? nbp_waiter_of(profile, &profile->frames.items[moment->frame])
                : NULL;
        ok = !waiter ||
             add(sums, (own_call){waiter->file, waiter->function, waiter->callee}, moment->ns);
    }
    return ok;
}

static own_call call_of(const nbp_function_row *function, own_call above) {
    if (function->is_own > 0 || nbp_is_top_level(function)) {
        return (own_call){function->file, function->name, NULL};
    }
    if (!above.callee && function->file) {
        above.callee = function->name;
    }
    /* Own code's native calls share one key, and of those a sleep is never for workers. */
    bool sleeps = !above.callee && function->name && strcmp(function->name, "time.sleep") == 0;
    return sleeps ? (own_call){0} : above;
}

double *nbp_parts_for_workers(const nbp_busy_calls *calls, const nbp_profile *profile) {
    size_t count = profile->call_paths.count;
    double *parts = calloc(count + 1, sizeof *parts);
    own_call *owners = calloc(count + 1, sizeof *owners);
    nbp_map waited = {0}, blocked = {0};
    bool ok = parts && owners && sum_waits(&waited, profile);
    for (size_t at = 0; ok && waited.count && at < count; at++) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        const nbp_function_row *function = &calls->functions[path->function].row;
        owners[at] = call_of(function, path->parent >= 0 ? owners[path->parent] : (own_call){0});
        ok = add(&blocked, owners[at],
                 nbp_portion(calls->paths[at].self_ns, function->figures.blocked_ns,
                             function->figures.self_ns));
    }
    for (size_t at = 0; ok && waited.count && at < count; at++) {
        int64_t waited_ns = ns_of(&waited, owners[at]);
        int64_t blocked_ns = nbp_larger(ns_of(&blocked, owners[at]), waited_ns);
        parts[at] = waited_ns ? (double)waited_ns / (double)blocked_ns : 0;
    }
    nbp_map_free(&waited);
    nbp_map_free(&blocked);
    free(owners);
    if (!ok) {
        free(parts);
    }
    return ok ? parts : NULL;
}
