#include "tracer/native/native_calls.h"

#include "tracer/profile/figures.h"

#include <math.h>
#include <stdlib.h>

/* Of a Python function, or of one of its call paths. */
typedef struct {
    int64_t sampled_ns; /* on its own thread, in the interpreter or below it */
    int64_t native_ns;  /* the part of its self time that goes to native rows */
    int64_t native_cpu_ns;
} caller;

typedef struct {
    int64_t self_ns, total_ns, path;
} node_times;

typedef struct {
    nbp_profile *profile;
    const nbp_native_tree *tree;
    size_t python_functions, python_paths;
    caller *functions, *paths;
    node_times *nodes;
    nbp_map function_rows; /* by nbp_key_with_function, to a position plus one */
} graft;

static void lower_to(int64_t *figure, int64_t most) {
    *figure = *figure > most ? most : *figure;
}

static const nbp_native_origin *origin_of(const graft *self, size_t node) {
    return &self->tree->nodes.items[self->tree->nodes.items[node].root - 1].origin;
}

/* The position in `call_paths`, or NBP_NONE. */
static int64_t path_of(const graft *self, size_t node) {
    uint32_t path = origin_of(self, node)->call_path;
    return path && path <= self->python_paths ? (int64_t)path - 1 : NBP_NONE;
}

/* The same, but only for time on the caller's own thread. */
static int64_t own_path_of(const graft *self, size_t node) {
    return origin_of(self, node)->is_library_thread ? NBP_NONE : path_of(self, node);
}

static void sum_samples(graft *self) {
    for (size_t at = 0; at < self->tree->nodes.count; at++) {
        int64_t path = own_path_of(self, at), cpu_ns = self->tree->nodes.items[at].cpu_ns;
        if (path >= 0) {
            self->paths[path].sampled_ns += cpu_ns;
            self->functions[self->profile->call_paths.items[path].function].sampled_ns += cpu_ns;
        }
    }
}

/* Samples see only a thread that computes. So they divide the time in which the function did not
 * wait, which on a busy machine is more than its processor time. */
static int64_t ready_ns(const graft *self, int64_t path) {
    const nbp_call_path_row *row = &self->profile->call_paths.items[path];
    const nbp_figures *figures = &self->profile->functions.items[row->function].figures;
    int64_t sampled_ns = self->functions[row->function].sampled_ns;
    /* The waits are estimates too, so the samples get at least the time that they measured. */
    int64_t all_ns = nbp_minus(figures->self_ns, figures->wait_ns);
    lower_to(&all_ns, sampled_ns);
    if (figures->blocked_ns != NBP_NONE) {
        all_ns = nbp_larger(
            all_ns, nbp_minus(figures->self_ns, nbp_plus(figures->blocked_ns, figures->gil_ns)));
    }
    int64_t ns = nbp_portion(all_ns, self->paths[path].sampled_ns, sampled_ns);
    return ns < row->self_ns ? ns : row->self_ns;
}

static void time_nodes(graft *self) {
    for (size_t at = self->tree->nodes.count; at--;) {
        const nbp_native_node *node = &self->tree->nodes.items[at];
        node_times *times = &self->nodes[at];
        int64_t path = own_path_of(self, at);
        if (!node->parent) {
            continue;
        }
        if (origin_of(self, at)->is_library_thread) {
            times->self_ns = node->cpu_ns;
        } else if (path >= 0) {
            caller *function = &self->functions[self->profile->call_paths.items[path].function];
            times->self_ns =
                nbp_portion(ready_ns(self, path), node->cpu_ns, self->paths[path].sampled_ns);
            self->paths[path].native_ns += times->self_ns;
            function->native_ns += times->self_ns;
            function->native_cpu_ns +=
                node->cpu_ns < times->self_ns ? node->cpu_ns : times->self_ns;
        }
        times->total_ns += times->self_ns;
        self->nodes[node->parent - 1].total_ns += times->total_ns;
    }
}

static nbp_function_row *row_for(graft *self, nbp_native_function function) {
    nbp_profile *profile = self->profile;
    uint64_t key = nbp_key_with_function(0, function),
             position = nbp_map_get(&self->function_rows, key);
    if (position) {
        return &profile->functions.items[position - 1];
    }
    nbp_function_row *row = nbp_profile_add(profile, functions);
    if (!row || !nbp_map_put(&self->function_rows, key, profile->functions.count)) {
        return NULL;
    }
    row->name = nbp_profile_keep(profile, function.name);
    row->file = nbp_profile_keep(profile, function.library);
    row->is_own = 0;
    row->figures.self_ns = row->figures.total_ns = row->figures.error_ns = row->figures.cpu_ns =
        row->figures.gil_ns = row->figures.blocked_ns = 0;
    return row;
}

/* These say what else went on during a row's self time, so they go with that time. */
static const nbp_figure_id proportional[] = {NBP_FIGURE_PROCESS_CPU, NBP_FIGURE_DEVICE_IDLE};

static void add_figures(const graft *self, nbp_figures *sum, size_t at) {
    const nbp_native_node *node = &self->tree->nodes.items[at];
    int64_t self_ns = self->nodes[at].self_ns, path = own_path_of(self, at);
    nbp_figures more = nbp_no_figures();
    more.self_ns = self_ns;
    more.total_ns = node->is_recursive ? 0 : self->nodes[at].total_ns;
    more.cpu_ns = node->cpu_ns < self_ns ? node->cpu_ns : self_ns;
    more.error_ns = node->samples ? (int64_t)((double)self_ns / sqrt((double)node->samples)) : 0;
    for (size_t each = 0; path >= 0 && each < NBP_COUNT(proportional); each++) {
        int64_t function = self->profile->call_paths.items[path].function;
        const nbp_figures *whole = &self->profile->functions.items[function].figures;
        if (whole->of[proportional[each]] != NBP_NONE) {
            more.of[proportional[each]] =
                nbp_portion(whole->of[proportional[each]], self_ns, whole->self_ns);
        }
    }
    nbp_figures_add(sum, &more);
}

/* The traced line that called this native stack, or NBP_NONE. Below a builtin it is NBP_NONE too,
 * since the builtin's own path names that line. */
static int64_t calling_line(const graft *self, size_t root) {
    const nbp_profile *profile = self->profile;
    int64_t path = path_of(self, root);
    uint32_t row = origin_of(self, root)->calling_row;
    bool is_python =
        path >= 0 && profile->functions.items[profile->call_paths.items[path].function].line >= 0;
    return is_python && row < profile->lines.count ? (int64_t)row : NBP_NONE;
}

static bool add_node(graft *self, size_t at) {
    nbp_profile *profile = self->profile;
    const nbp_native_node *node = &self->tree->nodes.items[at];
    node_times *times = &self->nodes[at];
    if (!node->parent || !times->total_ns) {
        times->path = path_of(self, at);
        return true;
    }
    nbp_function_row *function = row_for(self, node->function);
    nbp_call_path_row *path = function ? nbp_profile_add(profile, call_paths) : NULL;
    if (!path) {
        return false;
    }
    times->path = path - profile->call_paths.items;
    path->parent = self->nodes[node->parent - 1].path;
    path->function = function - profile->functions.items;
    path->line_row = node->parent == node->root ? calling_line(self, node->root - 1) : NBP_NONE;
    path->self_ns = times->self_ns;
    path->total_ns = times->total_ns;
    add_figures(self, &function->figures, at);
    return true;
}

static void take_from_callers(graft *self) {
    for (size_t at = 0; at < self->python_paths; at++) {
        self->profile->call_paths.items[at].self_ns -= self->paths[at].native_ns;
    }
    for (size_t at = 0; at < self->python_functions; at++) {
        nbp_figures *figures = &self->profile->functions.items[at].figures;
        const caller *moved = &self->functions[at];
        if (!moved->native_ns) {
            continue;
        }
        int64_t left_ns = nbp_minus(figures->self_ns, moved->native_ns);
        for (size_t each = 0; each < NBP_COUNT(proportional); each++) {
            int64_t *figure = &figures->of[proportional[each]];
            lower_to(figure, nbp_portion(*figure, left_ns, figures->self_ns));
        }
        figures->self_ns = left_ns;
        lower_to(&figures->blocked_ns, left_ns);
        lower_to(&figures->gil_ns, nbp_minus(left_ns, figures->blocked_ns));
        lower_to(&figures->cpu_ns, nbp_minus(figures->cpu_ns, moved->native_cpu_ns));
        lower_to(&figures->cpu_ns,
                 nbp_minus(left_ns, nbp_plus(figures->blocked_ns, figures->gil_ns)));
        lower_to(&figures->gc_ns, nbp_larger(figures->cpu_ns, 0));
    }
}

bool nbp_native_calls_fill(nbp_profile *profile, const nbp_native_tree *tree) {
    graft self = {profile,
                  tree,
                  profile->functions.count,
                  profile->call_paths.count,
                  .functions = calloc(profile->functions.count + 1, sizeof(caller)),
                  .paths = calloc(profile->call_paths.count + 1, sizeof(caller)),
                  .nodes = calloc(tree->nodes.count + 1, sizeof(node_times))};
    bool ok = self.functions && self.paths && self.nodes;
    if (ok) {
        sum_samples(&self);
        time_nodes(&self);
    }
    for (size_t at = 0; ok && at < tree->nodes.count; at++) {
        ok = add_node(&self, at);
    }
    if (ok) {
        take_from_callers(&self);
    }
    free(self.functions);
    free(self.paths);
    free(self.nodes);
    nbp_map_free(&self.function_rows);
    return ok;
}
