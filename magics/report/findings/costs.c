#include "magics/report/findings/costs.h"

nbp_line_costs *nbp_costs_add(nbp_costs *costs) {
    nbp_line_costs *line = nbp_array_push(&costs->lines);
    if (line) {
        line->line = line->cell = line->function = line->frame = NBP_NONE;
    }
    costs->failed |= !line;
    return line;
}

size_t nbp_costs_find(const nbp_costs *costs, const char *file, int64_t line) {
    uint64_t number = nbp_map_get(&costs->files, (uintptr_t)file);
    return nbp_map_get(&costs->by_file_and_line, nbp_map_pair((uint32_t)number, (uint32_t)line));
}

/* Adds the line if it is new. 0 when memory runs out. */
static size_t index_of(nbp_costs *costs, const char *file, int64_t line, const char *source,
                       int64_t cell) {
    size_t index = nbp_costs_find(costs, file, line);
    if (index) {
        return index;
    }
    uint64_t number = nbp_map_get(&costs->files, (uintptr_t)file);
    number = number ? number : costs->files.count + 1;
    index = costs->lines.count;
    nbp_line_costs *added = nbp_costs_add(costs);
    if (!added || !nbp_map_put(&costs->files, (uintptr_t)file, number) ||
        !nbp_map_put(&costs->by_file_and_line, nbp_map_pair((uint32_t)number, (uint32_t)line),
                     index)) {
        costs->failed = true;
        return 0;
    }
    added->file = file;
    added->line = line;
    added->source = source;
    added->cell = cell;
    return index;
}

static void add_rows(nbp_costs *costs, const nbp_line_row *rows, size_t count, bool are_traced) {
    for (size_t at = 0; at < count; at++) {
        const nbp_line_row *row = &rows[at];
        if (row->hits <= 0 && row->figures.self_ns <= 0 && row->figures.await_ns <= 0 &&
            row->figures.device_ns <= 0 && row->figures.self_device_ns <= 0) {
            continue;
        }
        size_t index = index_of(costs, row->file, row->line, row->source, row->cell);
        nbp_line_costs *line = &costs->lines.items[index];
        if (index && !line->row) {
            line->row = row;
            line->is_traced = are_traced;
            line->traced = are_traced ? index : 0;
        }
    }
}

/* Returns, for each frame, the innermost traced line of its stack. The caller frees it. */
static size_t *add_frames(nbp_costs *costs) {
    const nbp_profile *profile = costs->profile;
    size_t *traced = nbp_arena_allocate(NULL, profile->frames.count + 1, sizeof *traced);
    costs->failed |= !traced;
    for (size_t at = 0; traced && at < profile->frames.count; at++) {
        const nbp_frame_row *frame = &profile->frames.items[at];
        size_t index = index_of(costs, frame->file, frame->line, frame->source, frame->cell);
        if (!index || !nbp_array_push(&costs->line_of_frame)) {
            costs->failed = true;
            break;
        }
        costs->line_of_frame.items[at] = index;
        nbp_line_costs *line = &costs->lines.items[index];
        traced[at] = line->is_traced && frame->in_worker <= 0 ? index
                     : frame->parent >= 0                     ? traced[frame->parent]
                                                              : 0;
        if (line->frame == NBP_NONE) {
            line->frame = (int64_t)at;
            line->traced = traced[at];
        }
    }
    return traced;
}

static nbp_line_costs *line_of(const nbp_costs *costs, const nbp_moment_row *moment) {
    return &costs->lines.items[moment->frame >= 0 ? costs->line_of_frame.items[moment->frame] : 0];
}

static nbp_cost *cost_of(const nbp_costs *costs, const nbp_moment_row *moment) {
    return &line_of(costs, moment)->by_cause[nbp_found_named(moment->cause)];
}

static void add_moment(nbp_costs *costs, const nbp_moment_row *moment, int64_t ns,
                       const size_t *traced) {
    nbp_line_costs *line = line_of(costs, moment);
    nbp_cost *cost = cost_of(costs, moment);
    cost->ns = nbp_plus(cost->ns, ns);
    cost->is_timed |= cost == &line->by_cause[NBP_FOUND_OUTPUT];
    cost->moment = !cost->moment || moment->ns > cost->moment->ns ? moment : cost->moment;
    if (moment->frame >= 0 && ns > line->frame_ns) {
        line->frame = moment->frame;
        line->frame_ns = ns;
        line->traced = traced[moment->frame];
    }
}

static bool is_output(const nbp_moment_row *moment) {
    return nbp_found_named(moment->cause) == NBP_FOUND_OUTPUT;
}

static void add_outputs(nbp_costs *costs, const size_t *traced) {
    const nbp_profile *profile = costs->profile;
    int64_t left_ns = nbp_notable_output_ns(profile);
    for (size_t at = 0; at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        if (is_output(moment)) {
            add_moment(costs, moment, nbp_portion(moment->ns, left_ns, moment->ns), traced);
            left_ns = nbp_minus(left_ns, moment->ns);
        }
    }
    nbp_cost_add_timed(&costs->lines.items[0].by_cause[NBP_FOUND_OUTPUT], left_ns);
}

/* The traced lines' own times. They are cut down to the elapsed
 * time where threads overlapped. What no line explains goes to the longest await. */
static void add_line_times(nbp_costs *costs, int64_t sum_ns) {
    nbp_line_costs *awaiter = NULL;
    for (size_t at = 0; at < costs->lines.count; at++) {
        nbp_line_costs *line = &costs->lines.items[at];
        if (line->is_traced) {
            bool is_longer =
                !awaiter || line->row->figures.await_ns > awaiter->row->figures.await_ns;
            awaiter = is_longer ? line : awaiter;
        }
    }
    for (size_t at = 0; at < costs->lines.count; at++) {
        nbp_line_costs *line = &costs->lines.items[at];
        if (line->is_traced) {
            nbp_cost_add_timed(&line->by_cause[NBP_FOUND_UNKNOWN],
                               nbp_portion(line->row->figures.self_ns, costs->run_ns, sum_ns));
        }
    }
    if (awaiter) {
        int64_t await_ns = awaiter->row->figures.await_ns;
        nbp_cost_add_timed(&awaiter->by_cause[NBP_FOUND_UNKNOWN],
                           nbp_portion(await_ns, costs->run_ns - sum_ns, await_ns));
    }
}

/* Gives a traced line's time the causes and inner lines of its samples, leaving out the lines with
 * fewer than `least_samples`. Time under no traced line gets what the lines leave of the run. */
static void explain_line_times(nbp_costs *costs, const size_t *traced, int64_t least_samples) {
    const nbp_profile *profile = costs->profile;
    int64_t *sampled_ns = nbp_arena_allocate(NULL, costs->lines.count, sizeof *sampled_ns);
    costs->failed |= !sampled_ns;
    for (size_t at = 0; sampled_ns && at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        size_t index = moment->frame >= 0 ? traced[moment->frame] : 0;
        sampled_ns[index] = nbp_plus(sampled_ns[index], is_output(moment) ? 0 : moment->ns);
    }
    int64_t left_ns = costs->run_ns;
    for (size_t at = 0; at < costs->lines.count; at++) {
        left_ns = nbp_minus(left_ns, costs->lines.items[at].by_cause[NBP_FOUND_UNKNOWN].ns);
    }
    if (sampled_ns && !least_samples) {
        costs->lines.items[0].by_cause[NBP_FOUND_UNKNOWN].ns =
            nbp_portion(left_ns, sampled_ns[0], left_ns);
    }
    for (size_t at = 0; sampled_ns && at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        size_t index = moment->frame >= 0 ? traced[moment->frame] : 0;
        if (!is_output(moment) && line_of(costs, moment)->samples >= least_samples) {
            nbp_cost *unexplained = &costs->lines.items[index].by_cause[NBP_FOUND_UNKNOWN];
            int64_t ns = nbp_portion(unexplained->ns, moment->ns, sampled_ns[index]);
            unexplained->ns -= ns;
            sampled_ns[index] = nbp_minus(sampled_ns[index], moment->ns);
            add_moment(costs, moment, ns, traced);
        }
    }
    nbp_arena_release(NULL, sampled_ns);
}

/* Divides the run by its traced lines where their times are elapsed times, or else by its moments.
 */
static void add_run(nbp_costs *costs, const size_t *traced) {
    enum {
        SAMPLES_TO_REPLACE_LINES = 30
    };
    const nbp_profile *profile = costs->profile;
    int64_t samples = 0, sum_ns = 0, lines_ns = 0, await_ns = 0;
    bool names_a_line = false;
    for (size_t at = 0; at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        if (!is_output(moment)) {
            nbp_cost *cost = cost_of(costs, moment);
            nbp_line_costs *line = line_of(costs, moment);
            cost->samples = nbp_plus(cost->samples, moment->samples);
            line->samples = nbp_plus(line->samples, moment->samples);
            names_a_line |= moment->frame >= 0 && cost->samples >= NBP_FEWEST_SAMPLES;
            samples = nbp_plus(samples, moment->samples);
            sum_ns = nbp_plus(sum_ns, moment->ns);
        }
    }
    for (size_t at = 0; at < profile->lines.count; at++) {
        lines_ns = nbp_plus(lines_ns, profile->lines.items[at].figures.self_ns);
        await_ns = nbp_plus(await_ns, profile->lines.items[at].figures.await_ns);
    }
    /* Lines' times are more precise than samples, but cannot say which of two overlapping threads
     * the other waited for, or which task an idle loop did. */
    bool overlap = lines_ns - costs->run_ns > costs->run_ns / 10;
    bool are_enough = sum_ns >= costs->run_ns / 2 && (samples >= SAMPLES_TO_REPLACE_LINES ||
                                                      (names_a_line && (overlap || !lines_ns)));
    costs->follows_lines =
        profile->lines.count && (!are_enough || (!overlap && await_ns <= costs->run_ns / 50));
    if (costs->follows_lines) {
        add_line_times(costs, lines_ns);
        explain_line_times(costs, traced, are_enough ? 0 : NBP_FEWEST_SAMPLES);
        return;
    }
    costs->is_divided = are_enough || !profile->functions.count;
    for (size_t at = 0; costs->is_divided && at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        if (!is_output(moment)) {
            add_moment(costs, moment, nbp_portion(moment->ns, costs->run_ns, sum_ns), traced);
        }
    }
}

void nbp_costs_build(nbp_costs *costs, const nbp_profile *profile) {
    costs->profile = profile;
    costs->run_ns = nbp_minus(profile->wall_ns, profile->overhead_ns);
    costs->is_divided = true;
    costs->failed = !nbp_line_waits_build(&costs->worker_waits, profile);
    if (!nbp_costs_add(costs)) {
        return;
    }
    add_rows(costs, profile->lines.items, profile->lines.count, true);
    add_rows(costs, profile->inner_lines.items, profile->inner_lines.count, false);
    size_t *traced = add_frames(costs);
    if (traced && !costs->failed) {
        add_run(costs, traced);
        add_outputs(costs, traced);
    }
    nbp_arena_release(NULL, traced);
}

void nbp_costs_free(nbp_costs *costs) {
    nbp_array_free(&costs->lines);
    nbp_array_free(&costs->line_of_frame);
    nbp_array_free(&costs->worker_waits);
    nbp_map_free(&costs->files);
    nbp_map_free(&costs->by_file_and_line);
}
