/* The calls that lead from the cell to the first finding. */
#include <stdlib.h>

#include "magics/report/findings/expression.h"
#include "magics/report/format/locations.h"
#include "magics/report/views/parts.h"

enum {
    PATH_HEAD = 4, /* the calls that a long path keeps at each end */
    PATH_TAIL = 3,
};

typedef struct {
    NBP_ARRAY(const char *) names; /* the innermost first */
    bool failed;
} path;

/* A recursive call, or the body of a magic such as %%time, would only repeat the last name. */
static void add_caller(path *self, const char *name) {
    if (name && *name &&
        !(self->names.count && strcmp(name, self->names.items[self->names.count - 1]) == 0)) {
        const char **added = nbp_array_push(&self->names);
        self->failed |= !added;
        if (added) {
            *added = name;
        }
    }
}

/* The user's functions, and then the call that the last of them made, as it is written there. */
static void follow_frames(path *self, const nbp_profile *profile, const nbp_finding *finding,
                          nbp_expression *call) {
    const nbp_frame_row *frames = profile->frames.items;
    int64_t last = finding->frame;
    /* A lambda or a comprehension is known by the call around it. */
    while (frames[last].parent >= 0 && frames[frames[last].parent].file == frames[last].file &&
           frames[frames[last].parent].line == frames[last].line && frames[last].function &&
           strchr(frames[last].function, '<')) {
        last = frames[last].parent;
    }
    *call = nbp_expression_of(&frames[last]);
    add_caller(self, finding->is_mixed ? NULL : call->call);
    for (int64_t at = last; at >= 0; at = frames[at].parent) {
        add_caller(self, frames[at].function);
    }
}

/* The user's functions on the longest of this function's call paths. */
static void follow_calls(path *self, const nbp_totals *totals, int64_t function) {
    const nbp_profile *profile = totals->profile;
    const nbp_call_path_row *paths = profile->call_paths.items;
    const nbp_busy_path *busy = totals->calls.paths;
    int64_t last = NBP_NONE;
    for (size_t at = 0; at < profile->call_paths.count; at++) {
        if (paths[at].function == function &&
            (last < 0 || busy[at].total_ns > busy[last].total_ns)) {
            last = (int64_t)at;
        }
    }
    for (int64_t at = last; at >= 0; at = paths[at].parent) {
        const nbp_function_row *row = &profile->functions.items[paths[at].function];
        add_caller(self, at == last || row->is_own > 0 ? row->name : NULL);
    }
}

/* For a finding that was never sampled: the function that its line spent the longest in. */
static int64_t longest_callee(const nbp_profile *profile, const nbp_finding *finding) {
    const nbp_call_path_row *longest = NULL;
    for (size_t at = 0; at < profile->call_paths.count; at++) {
        const nbp_call_path_row *call = &profile->call_paths.items[at];
        const nbp_line_row *line =
            call->line_row >= 0 ? &profile->lines.items[call->line_row] : NULL;
        if (line && line->file == finding->file && line->line == finding->line &&
            call->total_ns > (longest ? longest->total_ns : finding->ns / 2)) {
            longest = call;
        }
    }
    return longest ? longest->function : NBP_NONE;
}

/* A finding on a worker's line has the whole wait, of which the path took only that line's part. */
static int64_t path_ns(const nbp_profile *profile, const nbp_finding *finding) {
    const nbp_frame_row *frames = profile->frames.items;
    if (finding->frame < 0 || frames[finding->frame].in_worker <= 0) {
        return finding->ns;
    }
    int64_t line_ns = 0, all_ns = 0;
    for (size_t at = 0; at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        const nbp_frame_row *frame = moment->frame >= 0 ? &frames[moment->frame] : NULL;
        if (nbp_slice_named(moment->cause) == NBP_SLICE_WORKERS) {
            bool is_on_line = frame && frame->file == finding->file && frame->line == finding->line;
            line_ns = nbp_plus(line_ns, is_on_line ? moment->ns : 0);
            all_ns = nbp_plus(all_ns, moment->ns);
        }
    }
    return nbp_portion(finding->ns, line_ns, all_ns);
}

static void say(nbp_writer *writer, const path *self, int64_t ns) {
    size_t length = self->names.count;
    nbp_text sentence = {0};
    nbp_text_add(&sentence, "Hottest path: ");
    for (size_t depth = 0; depth < length; depth++) {
        if (depth < PATH_HEAD || depth + PATH_TAIL >= length ||
            length == PATH_HEAD + PATH_TAIL + 1) {
            nbp_text_format(&sentence, "%s%s", depth ? " → " : "",
                            nbp_short_name(self->names.items[length - 1 - depth]).text);
        } else if (depth == PATH_HEAD) {
            nbp_text_add(&sentence, " → " NBP_ELLIPSIS);
        }
    }
    nbp_text_format(&sentence, " (%s).", nbp_as_time(ns).text);
    nbp_say_text(writer, NBP_SAY_FACT, &sentence);
}

void nbp_write_hottest_path(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    const nbp_finding *first = totals->findings.list.items;
    if (!totals->findings.list.count || nbp_slice_named(first->cause) == NBP_SLICE_OUTPUT) {
        return;
    }
    path self = {0};
    nbp_expression call;
    if (first->frame >= 0) {
        follow_frames(&self, profile, first, &call);
    } else {
        follow_calls(&self, totals,
                     first->function >= 0 ? first->function : longest_callee(profile, first));
    }
    /* The line view shows a line's own call already. */
    if (self.names.count >= (profile->functions.count ? 2 : 3)) {
        say(writer, &self, path_ns(profile, first));
    }
    writer->out->failed |= self.failed;
    nbp_array_free(&self.names);
}
