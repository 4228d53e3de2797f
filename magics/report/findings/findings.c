#include "magics/report/findings/findings.h"

#include "tracer/profile/figures.h"

bool nbp_findings_build(nbp_findings *findings, const nbp_profile *profile) {
    findings->whole_ns =
        nbp_plus(nbp_minus(profile->wall_ns, profile->overhead_ns), profile->output_ns);
    const nbp_moment_row *top = NULL;
    for (size_t at = 0; at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        top = moment->frame != NBP_NONE && (!top || moment->ns > top->ns) ? moment : top;
    }
    nbp_finding *finding = top ? nbp_array_push(&findings->list) : NULL;
    if (finding) {
        const nbp_frame_row *frame = &profile->frames.items[top->frame];
        *finding = (nbp_finding){.cause = top->cause,
                                 .file = frame->file,
                                 .source = frame->source,
                                 .cell = frame->cell,
                                 .line = frame->line,
                                 .frame = top->frame,
                                 .function = NBP_NONE,
                                 .ns = top->ns};
    }
    return finding || !top;
}

void nbp_findings_free(nbp_findings *findings) {
    nbp_array_free(&findings->list);
    nbp_names_free(&findings->sentences);
}
