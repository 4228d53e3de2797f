/* The layers' model view, and its summary with identical siblings folded. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "magics/report/views/layer_tree.h"
#include "magics/report/views/parts.h"
#include "magics/report/views/row_figures.h"
#include "magics/report/writers/html.h"

enum {
    BIG_MODEL_MODULES = 40,
    USUAL_MODULES = 60,
    USUAL_OPS = 40,
    ROWS_ON_REQUEST = 2000, /* of each, when the model view is asked for by name */
    MOST_KERNELS = 4,
    MOST_TYPES = 6,
};

typedef struct {
    nbp_writer *writer;
    nbp_layer_tree tree;
    bool *is_chosen; /* for each node */
    bool is_full;    /* the model view was asked for by name */
    bool has_ops;    /* the sheet shows some */
    size_t filtered; /* modules that the user's depth or least share left out */
    nbp_sheet sheet;
} view;

static void write_types(view *self) {
    const nbp_layer_tree *tree = &self->tree;
    nbp_text *out = self->writer->out;
    nbp_text sentence = {0};
    bool has_bar = nbp_writes_html(self->writer) && tree->whole_ns > 0;
    nbp_text_add(out, has_bar ? "<div class='stack' aria-hidden='true'>" : "");
    for (size_t at = 0; at < nbp_fewer(tree->types.count, MOST_TYPES); at++) {
        const nbp_ranked *type = &tree->types.items[at];
        if (type->key <= tree->whole_ns / 200) {
            break;
        }
        nbp_text_format(&sentence, "%s%s " NBP_STRONG("%s"),
                        at ? ", " : "By layer type: ", type->name,
                        nbp_as_share(type->key, tree->whole_ns).text);
        if (has_bar) {
            nbp_text_format(
                out, "<span style='width:%d%%' title='",
                (int)(100 * (double)nbp_fewer((size_t)type->key, (size_t)tree->whole_ns) /
                          (double)tree->whole_ns +
                      0.5));
            nbp_html_add(out, type->name);
            nbp_text_add(out, "'></span>");
        }
    }
    nbp_text_add(out, has_bar ? "</div>" : "");
    nbp_text_add(&sentence, sentence.size_bytes ? "." : "");
    nbp_say_text(self->writer, NBP_SAY_FACT, &sentence);
}

static bool passes_filters(const view *self, const nbp_layer_node *node) {
    const nbp_report_request *request = self->writer->request;
    size_t depth = node->layer ? node->depth : node->depth - 1;
    return (request->depth < 0 || depth <= (size_t)request->depth) &&
           100 * (double)nbp_layer_cost(&self->tree, node) >=
               request->min_share * (double)self->tree.whole_ns;
}

/* Chooses the costliest modules, or the costliest ops of the chosen modules. */
static void choose(view *self, bool modules, size_t usual, nbp_ranked *ranked) {
    const nbp_layer_node *nodes = self->tree.nodes.items;
    size_t count = 0;
    for (size_t at = 1; at < self->tree.nodes.count; at++) {
        if ((nodes[at].layer != NULL) != modules) {
            continue;
        }
        if (!passes_filters(self, &nodes[at])) {
            self->filtered += modules;
        } else if (modules || self->is_chosen[nodes[at].parent]) {
            ranked[count++] =
                (nbp_ranked){.key = nbp_layer_cost(&self->tree, &nodes[at]), .index = at};
        }
    }
    nbp_rank(ranked, count);
    size_t shown = nbp_rows_to_show(self->writer, count, self->is_full ? ROWS_ON_REQUEST : usual);
    for (size_t rank = 0; rank < shown; rank++) {
        self->is_chosen[ranked[rank].index] = true;
    }
    self->writer->left_out |= shown < count;
}

static nbp_row *add_figures(view *self, const nbp_layer_node *node, nbp_row_kind kind,
                            const char *label, const char *aside) {
    nbp_row *row = nbp_sheet_add(&self->sheet, kind, label);
    row->aside = nbp_sheet_keep(&self->sheet, aside);
    row->depth = node->depth - 1;
    row->indent = 2 * row->depth;
    row->values[NBP_COLUMN_CALLS] = node->calls;
    row->values[NBP_COLUMN_HOST] = node->host_ns;
    row->values[NBP_COLUMN_BACKWARD] = node->backward_host_ns;
    row->values[NBP_COLUMN_LAYER_DEVICE] = node->device_ns;
    row->values[NBP_COLUMN_BACKWARD_DEVICE] = node->backward_device_ns;
    row->values[NBP_COLUMN_SHARE] = nbp_layer_cost(&self->tree, node);
    return row;
}

static void add_module(view *self, const nbp_layer_node *node) {
    const nbp_layer_node *nodes = self->tree.nodes.items;
    int64_t copies = node->merged / nodes[node->parent].merged;
    nbp_shown label, aside;
    bool shows_path = nbp_has_path(node->layer) && strcmp(node->layer->path, "<outside>") != 0;
    const char *path = nbp_is_region(node->layer) ? "region" : shows_path ? node->layer->path : "";
    int size =
        copies > 1 ? snprintf(label.text, sizeof label.text, "%lld × ", (long long)copies) : 0;
    snprintf(label.text + size, sizeof label.text - (size_t)size, "%s",
             node->layer->name ? node->layer->name : "");
    snprintf(aside.text, sizeof aside.text, "%s%s", path,
             copies > 1 && *path ? ", " NBP_ELLIPSIS : "");
    nbp_row *row = add_figures(self, node, NBP_ROW_NAME, label.text, aside.text);
    row->values[self->tree.by_device ? NBP_COLUMN_DEVICE_BAR : NBP_COLUMN_BAR] =
        row->values[NBP_COLUMN_SHARE];
    /* Its submodules come first, so this one has only ops to show. */
    row->is_closed = !node->first_child || !nodes[node->first_child].layer;
    if (row->is_closed && row->values[NBP_COLUMN_SHARE] > self->tree.whole_ns / 4) {
        row->tone = NBP_TONE_HOT;
    }
    if (node->merged == 1) {
        nbp_fill_spread(row, &node->layer->ranks);
    }
}

/* The stack of an op of the backward pass ends in "backward". Gives the size of the rest. */
static bool is_backward(const char *stack, size_t *ops_bytes) {
    static const char alone[] = "backward", after_ops[] = " <- backward";
    size_t size = strlen(stack);
    const char *end = size > strlen(alone) ? after_ops : alone;
    bool has_end = size >= strlen(end) && strcmp(stack + size - strlen(end), end) == 0;
    *ops_bytes = has_end ? size - strlen(end) : size;
    return has_end;
}

static void add_op(view *self, const nbp_layer_node *node) {
    const char *stack = node->op->stack ? node->op->stack : "";
    size_t stack_bytes;
    nbp_layer_node shown = *node;
    if (is_backward(stack, &stack_bytes)) {
        shown.backward_host_ns = node->host_ns;
        shown.backward_device_ns = node->device_ns;
        shown.host_ns = shown.device_ns = 0;
    }
    nbp_shown aside;
    snprintf(aside.text, sizeof aside.text, "%s%.*s", stack_bytes ? "<- " : "",
             (int)nbp_fewer(stack_bytes, sizeof aside.text), stack);
    nbp_row *row = add_figures(self, &shown, NBP_ROW_DETAIL, node->op->name, aside.text);
    /* Text cannot open a row, so it keeps the ops that matter. */
    row->is_extra = !self->is_full && self->writer->request->min_share < 0 &&
                    row->values[NBP_COLUMN_SHARE] < self->tree.whole_ns / 50;
    bool is_hidden = row->is_extra && !nbp_writes_html(self->writer);
    self->writer->left_out |= is_hidden;
    self->has_ops |= !is_hidden;
    nbp_sheet_add_details(&self->sheet, node->op->kernels, MOST_KERNELS, "kernel ", "kernel");
}

static void add_rows(view *self) {
    const nbp_layer_node *nodes = self->tree.nodes.items;
    for (size_t at = nodes[0].first_child; at;) {
        if (self->is_chosen[at]) {
            (nodes[at].layer ? add_module : add_op)(self, &nodes[at]);
        }
        if (self->is_chosen[at] && nodes[at].first_child) {
            at = nodes[at].first_child;
            continue;
        }
        while (at && !nodes[at].next_sibling) {
            at = nodes[at].parent;
        }
        at = nodes[at].next_sibling;
    }
}

static void say_how_to_read(view *self, bool chose_summary) {
    nbp_text sentences = {0};
    nbp_text_format(&sentences, "Shares are of the table's %s on the %s, forward and backward.",
                    nbp_as_time(self->tree.whole_ns).text,
                    self->tree.by_device ? "device" : "host");
    if (self->has_ops) {
        nbp_text_add(&sentences, " An op's time leaves out the ops that it called.");
    }
    if (self->filtered) {
        nbp_text_format(&sentences, " The depth or least share leaves out %zu module%s.",
                        self->filtered, nbp_plural((int64_t)self->filtered));
    }
    if (chose_summary) {
        nbp_text_add(&sentences, " Identical siblings are folded: " NBP_CODE(
                                     "export(\"model.html\", view=\"layers\")") " shows each one.");
    }
    nbp_say_text(self->writer, NBP_SAY_FOOTNOTE, &sentences);
}

void nbp_write_layers(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    if (!profile->layers.count) {
        return;
    }
    nbp_report_view asked = writer->request->view;
    view self = {.writer = writer, .is_full = asked == NBP_SHOW_LAYERS};
    bool fold =
        asked == NBP_SHOW_SUMMARY || (!self.is_full && profile->layers.count > BIG_MODEL_MODULES);
    writer->out->failed |= !nbp_layer_tree_build(&self.tree, profile, fold);
    self.is_chosen = nbp_scratch(writer, self.tree.nodes.count, sizeof *self.is_chosen);
    nbp_ranked *ranked = nbp_scratch(writer, self.tree.nodes.count, sizeof *ranked);
    if (self.is_chosen && ranked && !writer->out->failed) {
        self.sheet = (nbp_sheet){.label_title = "Layer", .whole_ns = self.tree.whole_ns};
        choose(&self, true, USUAL_MODULES, ranked);
        choose(&self, false, USUAL_OPS, ranked);
        add_rows(&self);
        write_types(&self);
        nbp_write_sheet(writer, &self.sheet);
        say_how_to_read(&self, fold && asked != NBP_SHOW_SUMMARY);
    }
    nbp_layer_tree_free(&self.tree);
    free(self.is_chosen);
    free(ranked);
}
