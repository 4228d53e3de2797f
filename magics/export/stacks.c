#include "magics/export/stacks.h"

#include "magics/export/formats.h"
#include "magics/export/tree_walk.h"
#include "tracer/profile/line_index.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void add_frame(nbp_stacks *stacks, nbp_stack_frame frame) {
    nbp_stack_frame *added = nbp_array_push(&stacks->frames);
    stacks->failed |= !added || !frame.name;
    if (added) {
        *added = frame;
    }
}

static void add_node(nbp_stacks *stacks, int64_t parent, size_t frame, nbp_figures weights) {
    nbp_stack_node *added = nbp_array_push(&stacks->nodes);
    stacks->failed |= !added;
    if (added) {
        *added = (nbp_stack_node){parent, frame, weights};
    }
}

static bool is_weight(const nbp_figures *figures, nbp_figure_id id) {
    return nbp_figure_table[id].is_weight && figures->of[id] > 0;
}

static bool has_any_weight(const nbp_figures *figures) {
    for (nbp_figure_id id = 0; id < NBP_FIGURE_COUNT; id++) {
        if (is_weight(figures, id)) {
            return true;
        }
    }
    return false;
}

/* The root on which a worker's call paths stand. `roots` leads from its name to its index + 1. */
static int64_t process_node(nbp_stacks *stacks, nbp_map *roots, const nbp_call_path_row *path) {
    nbp_text text = {0};
    if (path->rank != NBP_NONE) {
        nbp_text_format(&text, "rank %" PRId64 ", ", path->rank);
    }
    nbp_text_format(&text, "process %" PRId64, path->pid);
    const char *name = text.failed ? NULL : nbp_names_keep(&stacks->names, text.bytes);
    nbp_text_free(&text);
    if (!nbp_map_get(roots, (uintptr_t)name)) {
        add_node(stacks, NBP_NONE, stacks->frames.count, nbp_no_figures());
        add_frame(stacks, (nbp_stack_frame){name, NULL, NBP_NONE});
        stacks->failed |= !nbp_map_put(roots, (uintptr_t)name, stacks->nodes.count);
    }
    return (int64_t)nbp_map_get(roots, (uintptr_t)name) - 1;
}

static void add_functions(nbp_stacks *stacks, const nbp_profile *profile) {
    for (size_t at = 0; at < profile->functions.count; at++) {
        const nbp_function_row *row = &profile->functions.items[at];
        add_frame(stacks, (nbp_stack_frame){row->name, row->file, row->line});
    }
    for (size_t at = 0; at < profile->call_paths.count; at++) {
        const nbp_call_path_row *row = &profile->call_paths.items[at];
        add_node(stacks, row->parent, (size_t)row->function, nbp_path_figures(row));
    }
    nbp_map roots = {0};
    for (size_t at = 0; at < profile->call_paths.count && !stacks->failed; at++) {
        const nbp_call_path_row *row = &profile->call_paths.items[at];
        if (row->parent == NBP_NONE && row->pid != NBP_NONE) {
            int64_t root = process_node(stacks, &roots, row); /* which may move the nodes */
            stacks->nodes.items[at].parent = root;
        }
    }
    nbp_map_free(&roots);
}

static void add_line(nbp_stacks *stacks, int64_t parent, const char *file, int64_t line,
                     const char *source, nbp_figures weights) {
    add_node(stacks, parent, stacks->frames.count, weights);
    add_frame(stacks, (nbp_stack_frame){source + strspn(source, " \t"), file, line});
}

/* A traced line, and the sampled time under it. */
typedef struct {
    int64_t node, inner_ns;
} caller;

static bool is_inner(const nbp_profile *profile, const int64_t *traced, int64_t frame) {
    const nbp_line_row *row =
        frame >= 0 && traced[frame] >= 0 ? &profile->lines.items[traced[frame]] : NULL;
    return row && (row->file != profile->frames.items[frame].file ||
                   row->line != profile->frames.items[frame].line);
}

/* Each traced line stands on its file. */
static void add_traced_lines(nbp_stacks *stacks, const nbp_profile *profile, caller *callers) {
    size_t file_node = 0;
    for (size_t at = 0; at < profile->lines.count; at++) {
        const nbp_line_row *row = &profile->lines.items[at];
        if (!at || row->file != row[-1].file) {
            file_node = stacks->nodes.count;
            add_frame(stacks, (nbp_stack_frame){row->file, NULL, NBP_NONE});
            add_node(stacks, NBP_NONE, file_node, nbp_no_figures());
        }
        if (has_any_weight(&row->figures) || callers[at].inner_ns) {
            callers[at].node = (int64_t)stacks->nodes.count;
            add_line(stacks, (int64_t)file_node, row->file, row->line, row->source, row->figures);
        }
    }
}

/* Frames that differ only in the expression that they ran share a node. Fills `nodes`. */
static void add_inner_lines(nbp_stacks *stacks, const nbp_profile *profile, const int64_t *traced,
                            const caller *callers, int64_t *nodes) {
    nbp_map seen = {0};
    for (size_t at = 0; at < profile->frames.count && !stacks->failed; at++) {
        const nbp_frame_row *frame = &profile->frames.items[at];
        if (traced[at] < 0 || !callers[traced[at]].inner_ns) {
            continue;
        }
        if (!is_inner(profile, traced, (int64_t)at)) {
            nodes[at] = callers[traced[at]].node;
            continue;
        }
        uint64_t key =
            nbp_line_key(frame->file, frame->line) + ((uint64_t)nodes[frame->parent] << 32);
        if (!nbp_map_get(&seen, key)) {
            add_line(stacks, nodes[frame->parent], frame->file, frame->line, frame->source,
                     nbp_no_figures());
            stacks->failed |= !nbp_map_put(&seen, key, stacks->nodes.count);
        }
        nodes[at] = (int64_t)nbp_map_get(&seen, key) - 1;
    }
    nbp_map_free(&seen);
}

/* Inner lines take their time out of the traced line's. They can have more than its self time only
 * where it awaited them. */
static void add_lines(nbp_stacks *stacks, const nbp_profile *profile) {
    int64_t *traced = nbp_traced_lines_of_frames(profile);
    int64_t *nodes = calloc(profile->frames.count + 1, sizeof *nodes);
    caller *callers = calloc(profile->lines.count + 1, sizeof *callers);
    stacks->failed |= !traced || !nodes || !callers;
    const nbp_moment_row *moments = profile->moments.items;
    for (size_t at = 0; at < profile->moments.count && !stacks->failed; at++) {
        if (is_inner(profile, traced, moments[at].frame)) {
            caller *above = &callers[traced[moments[at].frame]];
            above->inner_ns = nbp_plus(above->inner_ns, moments[at].ns);
        }
    }
    if (!stacks->failed) {
        add_traced_lines(stacks, profile, callers);
        add_inner_lines(stacks, profile, traced, callers, nodes);
    }
    for (size_t at = 0; at < profile->moments.count && !stacks->failed; at++) {
        int64_t frame = moments[at].frame;
        if (stacks->nodes.items && is_inner(profile, traced, frame) && moments[at].ns > 0) {
            const nbp_figures *own = &profile->lines.items[traced[frame]].figures;
            const caller *above = &callers[traced[frame]];
            int64_t ns =
                nbp_portion(moments[at].ns, nbp_plus(own->self_ns, own->await_ns), above->inner_ns);
            int64_t *from_ns = &stacks->nodes.items[above->node].weights.self_ns;
            int64_t *to_ns = &stacks->nodes.items[nodes[frame]].weights.self_ns;
            *from_ns = nbp_minus(*from_ns, ns);
            *to_ns = nbp_plus(*to_ns, ns);
        }
    }
    free(traced);
    free(nodes);
    free(callers);
}

/* The forward pass on the host. A layer's own time is what its children leave. */
static void add_layers(nbp_stacks *stacks, const nbp_profile *profile) {
    nbp_text name = {0};
    for (size_t at = 0; at < profile->layers.count && !stacks->failed; at++) {
        const nbp_layer_row *row = &profile->layers.items[at];
        name.size_bytes = 0;
        nbp_text_format(&name, "%s%s%s", row->path, *row->path ? ": " : "", row->name);
        const char *kept = name.failed ? NULL : nbp_names_keep(&stacks->names, name.bytes);
        add_frame(stacks, (nbp_stack_frame){kept, NULL, NBP_NONE});
        nbp_figures weights = nbp_no_figures();
        weights.self_ns = nbp_or_zero(row->host_ns);
        add_node(stacks, row->parent, at, weights);
        if (row->parent != NBP_NONE) {
            stacks->nodes.items[row->parent].weights.self_ns -= nbp_or_zero(row->host_ns);
        }
    }
    nbp_text_free(&name);
}

nbp_stacks nbp_stacks_of(const nbp_profile *profile, const char *view) {
    nbp_stacks stacks = {0};
    (strcmp(view, "lines") == 0    ? add_lines
     : strcmp(view, "layers") == 0 ? add_layers
                                   : add_functions)(&stacks, profile);
    if (stacks.failed) {
        stacks.frames.count = stacks.nodes.count = 0;
    }
    return stacks;
}

bool nbp_stacks_have_weight(const nbp_stacks *stacks, nbp_figure_id figure) {
    for (size_t at = 0; at < stacks->nodes.count; at++) {
        if (is_weight(&stacks->nodes.items[at].weights, figure)) {
            return true;
        }
    }
    return false;
}

void nbp_stacks_trace(nbp_stacks *stacks, size_t node) {
    stacks->path.count = 0;
    for (int64_t at = (int64_t)node; at != NBP_NONE; at = stacks->nodes.items[at].parent) {
        size_t *frame = nbp_array_push(&stacks->path);
        if (!frame) {
            stacks->failed = true;
            return;
        }
        *frame = stacks->nodes.items[at].frame;
    }
}

typedef struct {
    const nbp_stacks *stacks;
    nbp_stack_visitor *enter, *leave;
    void *context;
    size_t depth;
} walker;

static int64_t parent_of(void *context, size_t node) {
    return ((walker *)context)->stacks->nodes.items[node].parent;
}

static void enter_node(void *context, size_t node) {
    walker *self = context;
    self->enter(self->stacks, &self->stacks->nodes.items[node], self->depth++, self->context);
}

static void leave_node(void *context, size_t node) {
    walker *self = context;
    self->depth--;
    if (self->leave) {
        self->leave(self->stacks, &self->stacks->nodes.items[node], self->depth, self->context);
    }
}

void nbp_stacks_walk(nbp_stacks *stacks, nbp_stack_visitor *enter, nbp_stack_visitor *leave,
                     void *context) {
    nbp_tree_walk walk = {stacks->nodes.count, parent_of, enter_node, leave_node};
    stacks->failed |= !nbp_walk_tree(walk, &(walker){stacks, enter, leave, context, 0});
}

void nbp_stacks_free(nbp_stacks *stacks) {
    nbp_array_free(&stacks->frames);
    nbp_array_free(&stacks->nodes);
    nbp_array_free(&stacks->path);
    nbp_names_free(&stacks->names);
}
