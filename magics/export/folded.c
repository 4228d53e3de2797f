/* Folded stacks, as flamegraph.pl reads them: frames joined by semicolons, a space, a weight. */
#include "magics/export/formats.h"

#include "base/utf8.h"
#include "magics/export/stacks.h"

#include <inttypes.h>

static void add_frame(nbp_text *out, const nbp_stack_frame *frame) {
    size_t start = out->size_bytes;
    nbp_text_add_utf8(out, frame->name);
    if (frame->file) {
        nbp_text_add(out, " (");
        nbp_text_add_utf8(out, frame->file);
        nbp_text_format(out, ":%" PRId64 ")", nbp_or_zero(frame->line));
    }
    /* The format has no escapes. */
    for (size_t at = start; at < out->size_bytes; at++) {
        if (out->bytes[at] == ';' || (unsigned char)out->bytes[at] < ' ') {
            out->bytes[at] = out->bytes[at] == ';' ? ',' : ' ';
        }
    }
}

typedef struct {
    nbp_text *out;
    nbp_figure_id weight;
    nbp_text callers;                        /* each with its semicolon */
    size_t ends[NBP_MOST_SPELLED_DEPTH + 1]; /* the size of `callers` at each depth */
} writer;

/* Every line repeats its callers, so those of a very deep stack are cut short. */
static void enter(const nbp_stacks *stacks, const nbp_stack_node *node, size_t depth,
                  void *context) {
    writer *self = context;
    const nbp_stack_frame *frame = &stacks->frames.items[node->frame];
    bool is_cut = depth > NBP_MOST_SPELLED_DEPTH;
    self->callers.size_bytes = self->ends[is_cut ? NBP_MOST_SPELLED_DEPTH : depth];
    if (node->weights.of[self->weight] > 0) {
        nbp_text_append(self->out, nbp_text_string(&self->callers), self->callers.size_bytes);
        nbp_text_add(self->out, is_cut ? "<deeper calls>;" : "");
        add_frame(self->out, frame);
        nbp_text_format(self->out, " %" PRId64 "\n", node->weights.of[self->weight]);
    }
    if (depth < NBP_MOST_SPELLED_DEPTH) {
        add_frame(&self->callers, frame);
        nbp_text_add(&self->callers, ";");
        self->ends[depth + 1] = self->callers.size_bytes;
    }
}

static void fold(const nbp_profile *profile, const char *view, nbp_figure_id weight,
                 nbp_text *out) {
    nbp_stacks stacks = nbp_stacks_of(profile, view);
    writer self = {.out = out, .weight = weight};
    nbp_stacks_walk(&stacks, enter, NULL, &self);
    out->failed |= stacks.failed || self.callers.failed;
    nbp_text_free(&self.callers);
    nbp_stacks_free(&stacks);
}

bool nbp_export_folded(const nbp_profile *profile, const char *view, nbp_text *out,
                       nbp_error *error) {
    (void)error;
    fold(profile, view, NBP_FIGURE_SELF, out);
    return true;
}

bool nbp_export_folded_bytes(const nbp_profile *profile, const char *view, nbp_text *out,
                             nbp_error *error) {
    if (profile->peak_bytes < 0) {
        return nbp_fail(error, NBP_ERROR_VALUE,
                        "this profile has no bytes to weigh stacks by: record it with --memory");
    }
    fold(profile, view, NBP_FIGURE_AT_PEAK, out);
    return true;
}
