#include "magics/export/stacks.h"

#include "magics/export/formats.h"
#include "magics/export/tree_walk.h"

#include <inttypes.h>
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

/* Each line stands on its file. */
static void add_lines(nbp_stacks *stacks, const nbp_profile *profile) {
    size_t file_node = 0;
    for (size_t at = 0; at < profile->lines.count; at++) {
        const nbp_line_row *row = &profile->lines.items[at];
        if (!at || row->file != row[-1].file) {
            file_node = stacks->nodes.count;
            add_frame(stacks, (nbp_stack_frame){row->file, NULL, NBP_NONE});
            add_node(stacks, NBP_NONE, file_node, nbp_no_figures());
        }
        if (has_any_weight(&row->figures)) {
            const char *code = row->source + strspn(row->source, " \t");
            add_frame(stacks, (nbp_stack_frame){code, row->file, row->line});
            add_node(stacks, (int64_t)file_node, stacks->nodes.count, row->figures);
        }
    }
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
