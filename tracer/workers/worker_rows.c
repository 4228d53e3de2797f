#include "tracer/workers/worker_rows.h"

#include "tracer/profile/line_index.h"

#include <stdlib.h>

nbp_worker_function nbp_worker_function_of(const nbp_worker_results *results, uint32_t frame) {
    const nbp_worker_code *code = nbp_worker_code_of(results->log, frame);
    const nbp_plan *plan = results->plans[code - results->log->codes.items];
    bool is_top_level = plan && plan->is_top_level;
    /* Pickled code that was not found among the user's is a library's closure. */
    return (nbp_worker_function){.name = is_top_level ? "<cell>" : code->name,
                                 .file = plan && plan->file ? plan->file : code->file,
                                 .plan = plan,
                                 .line = is_top_level ? 1 : code->first_line,
                                 .is_own = code->is_own &&
                                           (plan || strcmp(code->file, NBP_PICKLED_FILE) != 0)};
}

bool nbp_worker_rows_add_processes(nbp_profile *profile, const nbp_worker_log *log) {
    for (size_t at = 0; at < log->processes.count; at++) {
        const nbp_worker_process *process = &log->processes.items[at];
        nbp_worker_row *row = process->is_new || process->cpu_ns || process->busy_ns
                                  ? nbp_profile_add(profile, workers)
                                  : NULL;
        if (row) {
            row->pid = process->id;
            row->command = nbp_profile_keep(profile, process->command);
            row->host = nbp_profile_keep(profile, process->host);
            row->cpu_ns = process->cpu_ns;
            row->peak_resident_bytes = process->peak_bytes ? process->peak_bytes : NBP_NONE;
            row->busy_ns = process->busy_ns;
        }
    }
    return !profile->incomplete;
}

nbp_source_row nbp_worker_line_of(nbp_profile *profile, const nbp_worker_results *results,
                                  uint32_t number) {
    nbp_worker_function function = nbp_worker_function_of(results, number);
    if (!function.is_own) {
        return (nbp_source_row){0};
    }
    const nbp_worker_frame *frame = nbp_worker_frame_at(results->log, number);
    const nbp_unit *unit = nbp_plan_unit(function.plan, frame->unit);
    nbp_source_row line = {.file = function.file, .text = "", .line = frame->location.line};
    nbp_cell_part part =
        nbp_cell_part_of(results->cell, function.file, function.name, (int32_t)function.line);
    int64_t row = part ? nbp_running_cell_row(results->cell, part, line.line) : -1;
    if (row >= 0) {
        line = results->sources->rows.items[row];
    } else if (unit && unit->row != NBP_NOWHERE) {
        line = results->sources->rows.items[unit->row];
    } else if (function.plan) {
        return (nbp_source_row){0}; /* the frame has not reached its first line */
    }
    line.file = nbp_profile_keep(profile, line.file);
    line.text = nbp_profile_keep(profile, line.text);
    return line.line > 0 ? line : (nbp_source_row){0};
}

static void add_to_inner_line(nbp_profile *profile, nbp_map *index, const nbp_source_row *line,
                              int64_t ns) {
    uint64_t key = nbp_line_key(line->file, line->line), found = nbp_map_get(index, key);
    nbp_line_row *row =
        found ? &profile->inner_lines.items[found - 1] : nbp_profile_add(profile, inner_lines);
    if (row && !found) {
        row->file = line->file;
        row->source = line->text;
        row->line = line->line;
        nbp_set_never_entered(&row->figures);
        profile->incomplete |= !nbp_map_put(index, key, profile->inner_lines.count);
    }
    if (row) {
        row->figures.worker_ns = nbp_plus(row->figures.worker_ns, ns);
    }
}

/* As with self_ns, the time goes to the innermost line of own code, and to the innermost traced
 * one. */
bool nbp_worker_rows_add_lines(nbp_profile *profile, const nbp_worker_results *results) {
    const nbp_worker_log *log = results->log;
    nbp_map traced = {0}, inner = {0};
    int64_t *ns = calloc(log->frames.count + 1, sizeof *ns);
    bool ok = ns && nbp_index_lines(&traced, profile->lines.items, profile->lines.count) &&
              nbp_index_lines(&inner, profile->inner_lines.items, profile->inner_lines.count);
    for (size_t at = 0; ok && at < log->times.count; at++) {
        ns[nbp_worker_frame_at(log, log->times.items[at].frame)->blamed] += log->times.items[at].ns;
    }
    for (uint32_t stack = 1; ok && stack <= log->frames.count; stack++) {
        bool is_innermost = true;
        for (uint32_t frame = ns[stack] ? stack : 0; frame;
             frame = nbp_worker_frame_at(log, frame)->parent) {
            nbp_source_row line = nbp_worker_line_of(profile, results, frame);
            uint64_t found =
                line.file ? nbp_map_get(&traced, nbp_line_key(line.file, line.line)) : 0;
            if (found) {
                nbp_figures *figures = &profile->lines.items[found - 1].figures;
                figures->worker_ns = nbp_plus(figures->worker_ns, ns[stack]);
                break;
            }
            if (line.file && is_innermost) {
                add_to_inner_line(profile, &inner, &line, ns[stack]);
                is_innermost = false;
            }
        }
    }
    nbp_sort_inner_lines(profile);
    nbp_map_free(&traced);
    nbp_map_free(&inner);
    free(ns);
    return ok && !profile->incomplete;
}
