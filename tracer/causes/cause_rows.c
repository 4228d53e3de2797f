#include "tracer/causes/cause_rows.h"

#include "tracer/profile/line_index.h"

#include <stdlib.h>

bool nbp_cause_figures_add(nbp_site_figures *figures, const nbp_cause_tracer *tracer,
                           double ns_per_tick, bool has_gc) {
    static const struct {
        nbp_figure_id figure;
        size_t offset;
    } parts[] = {
        {NBP_FIGURE_SAMPLED, offsetof(nbp_site_causes, sampled)},
        {NBP_FIGURE_CPU, offsetof(nbp_site_causes, cpu)},
        {NBP_FIGURE_GC, offsetof(nbp_site_causes, gc)},
        {NBP_FIGURE_GIL, offsetof(nbp_site_causes, gil)},
        {NBP_FIGURE_BLOCKED, offsetof(nbp_site_causes, blocked)},
        {NBP_FIGURE_PROCESS_CPU, offsetof(nbp_site_causes, process_cpu)},
    };
    bool ok = true;
    for (size_t part = 0; part < NBP_COUNT(parts); part++) {
        if (has_gc || parts[part].figure != NBP_FIGURE_GC) {
            nbp_site_figures_declare(figures, parts[part].figure);
        }
        for (size_t at = 0; ok && at < tracer->sites.count; at++) {
            const nbp_site_causes *sum = &tracer->sites.items[at];
            double ticks = *(const double *)((const char *)sum + parts[part].offset);
            ok = ticks == 0 || nbp_site_figures_add(figures, sum->site, parts[part].figure,
                                                    (int64_t)(ticks * ns_per_tick));
        }
    }
    return ok;
}

static bool has_any(const nbp_line_sums *sums) {
    bool has_figure = false;
    for (nbp_figure_id id = 0; id < NBP_FIGURE_COUNT; id++) {
        has_figure |= sums->total.collected.of[id] > 0;
    }
    return has_figure || sums->total.host_ns > 0;
}

static bool add_inner_lines(nbp_profile *profile, const nbp_cause_tracer *tracer,
                            const nbp_chains *chains, nbp_line_sums *sums,
                            const nbp_outcome *outcome) {
    for (size_t at = 0; at < tracer->awaits.count; at++) {
        const nbp_row_await *await = &tracer->awaits.items[at];
        sums[nbp_line_sums_index(chains, await->row)].total.collected.await_ns =
            (int64_t)((double)await->ticks * outcome->ns_per_tick);
        if (!outcome->has_counts && await->row < profile->lines.count) { /* no probe has timed it */
            profile->lines.items[await->row].figures.await_ns =
                sums[await->row].total.collected.await_ns;
            profile->samples = nbp_larger(profile->samples, (int64_t)tracer->samples);
        }
    }
    double sample_ns = nbp_shares_mean_weight(&tracer->shares) * outcome->ns_per_tick;
    size_t traced_count = chains->sources->rows.count;
    for (size_t at = profile->views & NBP_VIEW_LINES ? traced_count : 0;
         at < traced_count + chains->inner_lines.count; at++) {
        if (!has_any(&sums[at])) {
            continue;
        }
        nbp_source_row line = nbp_chains_line(
            chains, (uint32_t)(at < traced_count ? at : NBP_INNER_LINE + at - traced_count));
        nbp_line_row *row = nbp_profile_add(profile, inner_lines);
        if (!row) {
            return false;
        }
        row->file = nbp_profile_keep(profile, line.file);
        row->source = nbp_profile_keep(profile, line.text);
        row->line = line.line;
        row->figures = nbp_tally_figures(&sums[at].self, &sums[at].total, sample_ns, outcome);
        row->figures.await_ns = sums[at].total.collected.await_ns;
    }
    nbp_sort_inner_lines(profile);
    return true;
}

/* Adds a frame after its ancestors, unless `indices` has it already, plus one. Returns its index.
 */
static int64_t add_frame(nbp_profile *profile, const nbp_cause_tracer *tracer,
                         const nbp_chains *chains, int64_t *indices, uint32_t number) {
    if (!number || indices[number]) {
        return indices[number] - 1;
    }
    const nbp_own_frame *frame = &tracer->frames.all.items[number - 1];
    int64_t parent = add_frame(profile, tracer, chains, indices, frame->parent);
    nbp_source_row line = nbp_chains_line(chains, frame->row);
    nbp_frame_row *row = nbp_profile_add(profile, frames);
    if (!row) {
        return NBP_NONE;
    }
    *row = (nbp_frame_row){
        .parent = parent,
        .file = nbp_profile_keep(profile, line.file),
        .source = nbp_profile_keep(profile, line.text),
        .function = nbp_profile_keep(profile, frame->function ? frame->function : "<cell>"),
        .line = line.line,
        .cell = NBP_NONE,
        .in_worker = NBP_NONE,
        .column = frame->column,
        .end_column = frame->end_column,
        .callee = nbp_profile_keep(profile, frame->callee),
        .callee_file = nbp_profile_keep(profile, frame->callee_file)};
    indices[number] = (int64_t)profile->frames.count;
    return indices[number] - 1;
}

static bool add_moments(nbp_profile *profile, const nbp_cause_tracer *tracer,
                        const nbp_chains *chains, double ns_per_tick) {
    int64_t *indices = calloc(tracer->frames.all.count + 1, sizeof *indices);
    for (size_t at = 0; indices && at < tracer->moments.sums.count; at++) {
        const nbp_moment_sum *sum = &tracer->moments.sums.items[at];
        int64_t frame = add_frame(profile, tracer, chains, indices, sum->frame);
        nbp_moment_row *row = nbp_profile_add(profile, moments);
        if (row) {
            row->frame = frame;
            row->cause = nbp_profile_keep(profile, nbp_moment_cause_name(sum->cause));
            row->ns = (int64_t)((double)sum->ticks * ns_per_tick);
            row->samples = sum->samples;
        }
    }
    bool ok = indices;
    free(indices);
    return ok;
}

bool nbp_cause_rows_fill(nbp_profile *profile, const nbp_cause_tracer *tracer,
                         const nbp_chains *chains, const nbp_outcome *outcome) {
    int64_t *ticks = calloc(chains->all.count * 2, sizeof *ticks);
    if (!ticks) {
        return false;
    }
    ticks[nbp_stratum_of(0, true)] = tracer->share_ticks;
    nbp_line_sums *sums =
        nbp_line_sums_new(chains, &tracer->shares, ticks, NBP_SELF_TO_FIRST_LINE, outcome);
    bool ok = sums && add_inner_lines(profile, tracer, chains, sums, outcome) &&
              add_moments(profile, tracer, chains, outcome->ns_per_tick);
    free(sums);
    free(ticks);
    return ok;
}
