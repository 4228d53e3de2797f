#include "magics/report/views/elapsed.h"

#include <stdlib.h>

#include "magics/report/format/ranking.h"
#include "tracer/profile/line_index.h"

enum {
    FEWEST_SAMPLES_OF_A_LINE = 3, /* fewer may be chance */
    FEWEST_SAMPLES_OF_A_RUN = 30,
    LEAST_PERCENT_OF_A_ROW = 2,
};

static uint64_t key_of(int64_t caller, const char *file, int64_t line) {
    return nbp_line_key(file, line) + ((uint64_t)(caller + 1) << 32);
}

/* Returns the line's index, or NBP_NONE when memory runs out. */
static int64_t charge(nbp_elapsed *elapsed, int64_t caller, const nbp_frame_row *frame,
                      const nbp_moment_row *moment, int64_t ns) {
    uint64_t key = key_of(caller, frame->file, frame->line);
    size_t found = nbp_map_get(&elapsed->by_line, key);
    nbp_elapsed_line *line =
        found ? &elapsed->lines.items[found - 1] : nbp_array_push(&elapsed->lines);
    if (!line || (!found && !nbp_map_put(&elapsed->by_line, key, elapsed->lines.count))) {
        return NBP_NONE;
    }
    int64_t *slice_ns = &line->slices.ns[nbp_slice_named(moment->cause)];
    *slice_ns = nbp_plus(*slice_ns, ns);
    line->ns = nbp_plus(line->ns, ns);
    line->samples = nbp_plus(line->samples, moment->samples);
    line->frame = frame;
    line->caller = caller;
    return line - elapsed->lines.items;
}

/* For each frame, the index of its caller's frame, or NBP_NONE. NULL when memory runs out. */
static int64_t *find_callers(const nbp_profile *profile) {
    int64_t *callers = nbp_traced_lines_of_frames(profile);
    for (size_t at = 0; callers && at < profile->frames.count; at++) {
        const nbp_frame_row *frame = &profile->frames.items[at];
        const nbp_line_row *traced = callers[at] >= 0 ? &profile->lines.items[callers[at]] : NULL;
        bool is_caller = traced ? traced->file == frame->file && traced->line == frame->line
                                : frame->parent < 0 && !profile->lines.count;
        callers[at] = is_caller            ? (int64_t)at
                      : frame->parent >= 0 ? callers[frame->parent]
                                           : NBP_NONE;
    }
    return callers;
}

/* Returns the sum of the other moments. */
static int64_t add_outputs(nbp_elapsed *elapsed, const nbp_profile *profile) {
    int64_t sum_ns = 0, samples = 0, output_ns = nbp_notable_output_ns(profile);
    for (size_t at = 0; at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        if (!nbp_is_output(moment)) {
            sum_ns = nbp_plus(sum_ns, moment->ns);
            samples = nbp_plus(samples, moment->samples);
        } else if (moment->frame >= 0) {
            elapsed->result_ns = nbp_plus(elapsed->result_ns, moment->ns);
        }
    }
    elapsed->figures_ns = nbp_minus(output_ns, elapsed->result_ns);
    elapsed->result_ns = output_ns - elapsed->figures_ns;
    elapsed->is_reliable = samples >= FEWEST_SAMPLES_OF_A_RUN && sum_ns >= nbp_run_ns(profile) / 2;
    return sum_ns;
}

static bool add_moments(nbp_elapsed *elapsed, const nbp_profile *profile, int64_t sum_ns) {
    int64_t *callers = find_callers(profile);
    bool ok = callers != NULL;
    for (size_t at = 0; ok && at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        if (moment->frame < 0 || callers[moment->frame] < 0 || nbp_is_output(moment)) {
            continue;
        }
        const nbp_frame_row *inner = &profile->frames.items[moment->frame];
        const nbp_frame_row *outer = &profile->frames.items[callers[moment->frame]];
        int64_t ns = nbp_portion(moment->ns, nbp_run_ns(profile), sum_ns);
        int64_t caller = charge(elapsed, NBP_NONE, outer, moment, ns);
        bool is_inner = inner->file != outer->file || inner->line != outer->line;
        ok = caller >= 0 && (!is_inner || charge(elapsed, caller, inner, moment, ns) >= 0);
    }
    free(callers);
    return ok;
}

static bool find_rows(nbp_elapsed *elapsed, const nbp_line_row *rows, size_t count) {
    nbp_map index = {0};
    bool ok = nbp_index_lines(&index, rows, elapsed->lines.count ? count : 0);
    for (size_t at = 0; ok && at < elapsed->lines.count; at++) {
        nbp_elapsed_line *line = &elapsed->lines.items[at];
        size_t found = nbp_map_get(&index, nbp_line_key(line->frame->file, line->frame->line));
        if (found && !line->row) {
            line->row = &rows[found - 1];
            nbp_slices_refine(&line->slices, &line->row->figures);
        }
    }
    nbp_map_free(&index);
    return ok;
}

/* Samples only divide a traced line's own time, as they do for the findings. */
static void fit_to_callers(nbp_elapsed *elapsed) {
    for (size_t at = 0; at < elapsed->lines.count; at++) {
        nbp_elapsed_line *line = &elapsed->lines.items[at];
        const nbp_elapsed_line *caller =
            line->caller >= 0 ? &elapsed->lines.items[line->caller] : NULL;
        if (caller && caller->row) {
            line->ns = nbp_portion(caller->row->figures.self_ns, line->ns, caller->ns);
        }
    }
}

static bool find_hottest(nbp_elapsed *elapsed, int64_t whole_ns) {
    nbp_ranked *ranked = calloc(elapsed->lines.count + 1, sizeof *ranked);
    size_t count = 0;
    for (size_t at = 0; ranked && at < elapsed->lines.count; at++) {
        const nbp_elapsed_line *line = &elapsed->lines.items[at];
        ranked[count] = (nbp_ranked){.key = line->ns, .index = at};
        count += line->samples >= FEWEST_SAMPLES_OF_A_LINE &&
                 line->ns > whole_ns / 100 * LEAST_PERCENT_OF_A_ROW;
    }
    nbp_rank(ranked, count);
    bool ok = ranked != NULL;
    for (size_t rank = 0; ok && rank < count; rank++) {
        size_t *index = nbp_array_push(&elapsed->hottest);
        ok = index != NULL;
        if (ok) {
            *index = ranked[rank].index;
        }
    }
    free(ranked);
    return ok;
}

bool nbp_elapsed_build(nbp_elapsed *elapsed, const nbp_profile *profile, bool follows_lines) {
    bool ok = add_moments(elapsed, profile, add_outputs(elapsed, profile)) &&
              find_rows(elapsed, profile->lines.items, profile->lines.count) &&
              find_rows(elapsed, profile->inner_lines.items, profile->inner_lines.count);
    if (ok && follows_lines) {
        fit_to_callers(elapsed);
    }
    return ok && find_hottest(elapsed, nbp_run_ns(profile));
}

void nbp_elapsed_free(nbp_elapsed *elapsed) {
    nbp_array_free(&elapsed->lines);
    nbp_array_free(&elapsed->hottest);
    nbp_map_free(&elapsed->by_line);
}

const nbp_elapsed_line *nbp_elapsed_of(const nbp_elapsed *elapsed, const nbp_line_row *traced) {
    size_t found = nbp_map_get(&elapsed->by_line, key_of(NBP_NONE, traced->file, traced->line));
    return found ? &elapsed->lines.items[found - 1] : NULL;
}
