#include "tracer/native/native_lines.h"

#include "tracer/profile/figures.h"
#include "tracer/profile/line_index.h"

#include <stdlib.h>

typedef struct {
    int64_t sampled_ns, native_ns;
} split;

static bool add_rows(nbp_profile *profile, const nbp_native_tree *tree) {
    nbp_map positions = {0};
    bool ok = true;
    for (size_t at = 0; ok && at < tree->lines.count; at++) {
        const nbp_native_line *line = &tree->lines.items[at];
        const char *file = nbp_profile_keep(profile, line->origin.file);
        uint64_t key = nbp_key_with_function(nbp_line_key(file, line->origin.line), line->function);
        uint64_t position = nbp_map_get(&positions, key);
        nbp_native_line_row *row = position ? &profile->native_lines.items[position - 1]
                                            : nbp_profile_add(profile, native_lines);
        ok = row && (position || nbp_map_put(&positions, key, profile->native_lines.count));
        if (ok && !position) {
            *row =
                (nbp_native_line_row){.file = file,
                                      .line = line->origin.line,
                                      .name = nbp_profile_keep(profile, line->function.name),
                                      .library = nbp_profile_keep(profile, line->function.library)};
        }
        if (ok) {
            *(line->origin.is_library_thread ? &row->threads_ns : &row->cpu_ns) += line->cpu_ns;
        }
    }
    nbp_map_free(&positions);
    return ok;
}

static void add_to_split(split *sum, const nbp_native_line *line) {
    sum->sampled_ns += line->cpu_ns;
    sum->native_ns += line->function.name ? line->cpu_ns : 0;
}

/* A line that computed and had no sample stays without the figure. */
static void set_figures(nbp_line_row *rows, const split *splits, size_t count) {
    for (size_t at = 0; at < count; at++) {
        nbp_figures *figures = &rows[at].figures;
        if (!figures->cpu_ns || (figures->cpu_ns > 0 && splits[at].sampled_ns)) {
            figures->native_ns =
                nbp_portion(figures->cpu_ns, splits[at].native_ns, splits[at].sampled_ns);
        }
    }
}

bool nbp_native_lines_fill(nbp_profile *profile, const nbp_native_tree *tree) {
    size_t traced_count = profile->lines.count, inner_count = profile->inner_lines.count;
    split *splits = calloc(traced_count + inner_count + 1, sizeof *splits);
    nbp_map inner = {0};
    bool ok = splits && add_rows(profile, tree) &&
              nbp_index_lines(&inner, profile->inner_lines.items, inner_count);
    for (size_t at = 0; ok && at < tree->lines.count; at++) {
        const nbp_native_line *line = &tree->lines.items[at];
        if (line->origin.is_library_thread) {
            continue;
        }
        const char *file = nbp_profile_keep(profile, line->origin.file);
        uint64_t position = nbp_map_get(&inner, nbp_line_key(file, line->origin.line));
        if (position) {
            add_to_split(&splits[traced_count + position - 1], line);
        }
        if (line->origin.traced_row < traced_count) {
            add_to_split(&splits[line->origin.traced_row], line);
        }
    }
    if (ok) {
        set_figures(profile->lines.items, splits, traced_count);
        set_figures(profile->inner_lines.items, splits + traced_count, inner_count);
    }
    nbp_map_free(&inner);
    free(splits);
    return ok;
}
