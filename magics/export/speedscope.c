/* speedscope's file format: a "sampled" profile, with a sample for each stack, weighted by its self
 * time. Very deep stacks are written as an "evented" one, which opens and closes each frame once.
 * Follows https://www.speedscope.app/file-format-schema.json. */
#include "magics/export/formats.h"

#include "base/json_write.h"
#include "magics/export/stacks.h"

#include <inttypes.h>

static void add_frames(nbp_text *out, const nbp_stacks *stacks) {
    for (size_t at = 0; at < stacks->frames.count; at++) {
        const nbp_stack_frame *frame = &stacks->frames.items[at];
        nbp_text_add(out, at ? ",\n{\"name\":" : "\n{\"name\":");
        nbp_json_add_string(out, frame->name);
        if (frame->file) {
            nbp_text_add(out, ",\"file\":");
            nbp_json_add_string(out, frame->file);
        }
        if (frame->line != NBP_NONE) {
            nbp_text_format(out, ",\"line\":%" PRId64, frame->line);
        }
        nbp_text_add(out, "}");
    }
}

static void add_samples(nbp_text *out, nbp_stacks *stacks, nbp_figure_id figure) {
    nbp_text weights = {0};
    int64_t total = 0;
    nbp_text_add(out, "\"samples\":[");
    for (size_t node = 0; node < stacks->nodes.count; node++) {
        int64_t weight = stacks->nodes.items[node].weights.of[figure];
        if (weight > 0) {
            nbp_text_add(out, total ? ",\n[" : "\n[");
            nbp_stacks_trace(stacks, node);
            for (size_t at = stacks->path.count; at-- > 0;) {
                nbp_json_add_integer(out, (int64_t)stacks->path.items[at]);
                nbp_text_add(out, at ? "," : "]");
            }
            nbp_text_format(&weights, "%s%" PRId64, total ? "," : "", weight);
            total += weight;
        }
    }
    nbp_text_format(out, "],\n\"weights\":[%s],\"startValue\":0,\"endValue\":%" PRId64,
                    nbp_text_string(&weights), total);
    out->failed |= weights.failed;
    nbp_text_free(&weights);
}

typedef struct {
    nbp_text *out;
    nbp_figure_id figure;
    int64_t total;
    bool has_begun;
} event_writer;

static void add_event(event_writer *self, char type, const nbp_stack_node *node) {
    nbp_text_format(self->out, "%s\n{\"type\":\"%c\",\"frame\":%zu,\"at\":%" PRId64 "}",
                    self->has_begun ? "," : "", type, node->frame, self->total);
    self->has_begun = true;
}

static void open_frame(const nbp_stacks *stacks, const nbp_stack_node *node, size_t depth,
                       void *context) {
    (void)stacks, (void)depth;
    event_writer *self = context;
    add_event(self, 'O', node);
    int64_t weight = node->weights.of[self->figure];
    self->total += weight > 0 ? weight : 0;
}

static void close_frame(const nbp_stacks *stacks, const nbp_stack_node *node, size_t depth,
                        void *context) {
    (void)stacks, (void)depth;
    add_event(context, 'C', node);
}

static void add_events(nbp_text *out, nbp_stacks *stacks, nbp_figure_id figure) {
    event_writer writer = {.out = out, .figure = figure};
    nbp_text_add(out, "\"events\":[");
    nbp_stacks_walk(stacks, open_frame, close_frame, &writer);
    nbp_text_format(out, "],\n\"startValue\":0,\"endValue\":%" PRId64, writer.total);
}

static void notice_depth(const nbp_stacks *stacks, const nbp_stack_node *node, size_t depth,
                         void *is_deep) {
    (void)stacks, (void)node;
    *(bool *)is_deep |= depth > NBP_MOST_SPELLED_DEPTH;
}

static void add_profile(nbp_text *out, nbp_stacks *stacks, const char *view, nbp_figure_id id) {
    static const char *const units[] = {
        [NBP_IN_NS] = "nanoseconds", [NBP_IN_BYTES] = "bytes", [NBP_IN_COUNT] = "none"};
    bool is_deep = false;
    nbp_stacks_walk(stacks, notice_depth, NULL, &is_deep);
    nbp_text_format(out, "{\"type\":\"%s\",\"name\":\"%s", is_deep ? "evented" : "sampled", view);
    if (id != NBP_FIGURE_SELF) {
        nbp_text_format(out, ": %s", nbp_figure_table[id].name);
    }
    nbp_text_format(out, "\",\"unit\":\"%s\",", units[nbp_figure_table[id].unit]);
    (is_deep ? add_events : add_samples)(out, stacks, id);
    nbp_text_add(out, "}");
}

bool nbp_export_speedscope(const nbp_profile *profile, const char *view, nbp_text *out,
                           nbp_error *error) {
    (void)error;
    nbp_stacks stacks = nbp_stacks_of(profile, view);
    nbp_text_add(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
                      "\"exporter\":\"nbprof\",\"shared\":{\"frames\":[");
    add_frames(out, &stacks);
    nbp_text_add(out, "]},\n\"profiles\":[");
    add_profile(out, &stacks, view, NBP_FIGURE_SELF);
    for (nbp_figure_id id = 0; id < NBP_FIGURE_COUNT; id++) {
        if (id != NBP_FIGURE_SELF && nbp_stacks_have_weight(&stacks, id)) {
            nbp_text_add(out, ",\n");
            add_profile(out, &stacks, view, id);
        }
    }
    nbp_text_add(out, "]}\n");
    out->failed |= stacks.failed;
    nbp_stacks_free(&stacks);
    return true;
}
