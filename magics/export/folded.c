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

bool nbp_export_folded(const nbp_profile *profile, const char *view, nbp_text *out,
                       nbp_error *error) {
    (void)error;
    nbp_stacks stacks = nbp_stacks_of(profile, view);
    for (size_t node = 0; node < stacks.nodes.count; node++) {
        if (stacks.nodes.items[node].weights.self_ns > 0) {
            nbp_stacks_trace(&stacks, node);
            for (size_t at = stacks.path.count; at-- > 0;) {
                add_frame(out, &stacks.frames.items[stacks.path.items[at]]);
                nbp_text_add(out, at ? ";" : " ");
            }
            nbp_text_format(out, "%" PRId64 "\n", stacks.nodes.items[node].weights.self_ns);
        }
    }
    out->failed |= stacks.failed;
    nbp_stacks_free(&stacks);
    return true;
}
