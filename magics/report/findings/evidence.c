#include "magics/report/findings/evidence.h"

static bool on_same_line(const nbp_frame_row *one, const nbp_frame_row *other) {
    return one && other && one->file == other->file && one->line == other->line;
}

static const nbp_frame_row *outermost_on_line(const nbp_profile *profile,
                                              const nbp_frame_row *frame) {
    while (on_same_line(frame, nbp_frame_at(profile, frame->parent)) && frame->function[0] == '<') {
        frame = nbp_frame_at(profile, frame->parent);
    }
    return frame;
}

static bool have_same_span(const nbp_frame_row *one, const nbp_frame_row *other) {
    return one->column == other->column && one->end_column == other->end_column;
}

static void read_expressions(nbp_evidence *evidence, const nbp_moment_row *longest) {
    const nbp_profile *profile = evidence->profile;
    const nbp_frame_row *outer = outermost_on_line(profile, evidence->frame);
    int64_t line_ns = 0, inner_ns = 0, outer_ns = 0;
    for (size_t at = 0; at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        const nbp_frame_row *frame = nbp_frame_at(profile, moment->frame);
        if (moment->cause == longest->cause && on_same_line(frame, evidence->frame)) {
            line_ns = nbp_plus(line_ns, moment->ns);
            inner_ns =
                have_same_span(frame, evidence->frame) ? nbp_plus(inner_ns, moment->ns) : inner_ns;
            outer_ns = have_same_span(outermost_on_line(profile, frame), outer)
                           ? nbp_plus(outer_ns, moment->ns)
                           : outer_ns;
        }
    }
    if (inner_ns >= line_ns / 2) {
        evidence->expression = nbp_expression_of(evidence->frame);
        evidence->expression_ns = inner_ns;
    }
    evidence->outer_ns = nbp_portion(evidence->ns, outer_ns, line_ns);
    evidence->is_mixed = outer_ns < line_ns - line_ns / 5;
    if (outer_ns >= line_ns / 2) {
        evidence->outer = nbp_expression_of(outer);
    }
}

nbp_evidence nbp_evidence_for(const nbp_costs *costs, const nbp_line_costs *line, nbp_found cause,
                              int64_t ns) {
    const nbp_moment_row *longest = line->by_cause[cause].moment;
    nbp_evidence evidence = {
        .costs = costs, .profile = costs->profile, .line = line, .cause = cause, .ns = ns};
    evidence.frame = nbp_frame_at(costs->profile, longest ? longest->frame : line->frame);
    if (longest && evidence.frame) {
        read_expressions(&evidence, longest);
    }
    return evidence;
}
