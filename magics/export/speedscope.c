/* speedscope's file format: one "sampled" profile, with a sample for each stack, weighted by its
 * self time. Follows https://www.speedscope.app/file-format-schema.json. */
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

static void add_samples(nbp_text *out, nbp_stacks *stacks) {
    nbp_text weights = {0};
    int64_t total_ns = 0;
    nbp_text_add(out, "\"samples\":[");
    for (size_t node = 0; node < stacks->nodes.count; node++) {
        int64_t self_ns = stacks->nodes.items[node].self_ns;
        if (self_ns > 0) {
            nbp_text_add(out, total_ns ? ",\n[" : "\n[");
            nbp_stacks_trace(stacks, node);
            for (size_t at = stacks->path.count; at-- > 0;) {
                nbp_json_add_integer(out, (int64_t)stacks->path.items[at]);
                nbp_text_add(out, at ? "," : "]");
            }
            nbp_text_format(&weights, "%s%" PRId64, total_ns ? "," : "", self_ns);
            total_ns += self_ns;
        }
    }
    nbp_text_format(out, "],\n\"weights\":[%s],\"startValue\":0,\"endValue\":%" PRId64,
                    nbp_text_string(&weights), total_ns);
    out->failed |= weights.failed;
    nbp_text_free(&weights);
}

bool nbp_export_speedscope(const nbp_profile *profile, const char *view, nbp_text *out,
                           nbp_error *error) {
    (void)error;
    nbp_stacks stacks = nbp_stacks_of(profile, view);
    nbp_text_add(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
                      "\"exporter\":\"nbprof\",\"shared\":{\"frames\":[");
    add_frames(out, &stacks);
    nbp_text_format(out,
                    "]},\n\"profiles\":[{\"type\":\"sampled\",\"name\":\"%s\","
                    "\"unit\":\"nanoseconds\",",
                    view);
    add_samples(out, &stacks);
    nbp_text_add(out, "}]}\n");
    out->failed |= stacks.failed;
    nbp_stacks_free(&stacks);
    return true;
}
