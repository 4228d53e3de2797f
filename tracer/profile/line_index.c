#include "tracer/profile/line_index.h"

#include <stdlib.h>
#include <string.h>

bool nbp_index_lines(nbp_map *index, const nbp_line_row *rows, size_t count) {
    for (size_t at = 0; at < count; at++) {
        if (!nbp_map_put(index, nbp_line_key(rows[at].file, rows[at].line), at + 1)) {
            return false;
        }
    }
    return true;
}

int64_t *nbp_traced_lines_of_frames(const nbp_profile *profile) {
    size_t count = profile->frames.count;
    nbp_map index = {0};
    int64_t *traced =
        nbp_index_lines(&index, profile->lines.items, count ? profile->lines.count : 0)
            ? calloc(count + 1, sizeof *traced)
            : NULL;
    for (size_t at = 0; traced && at < count; at++) {
        const nbp_frame_row *frame = &profile->frames.items[at];
        traced[at] = (int64_t)nbp_map_get(&index, nbp_line_key(frame->file, frame->line)) - 1;
        if (traced[at] < 0 || frame->in_worker > 0) {
            traced[at] = frame->parent >= 0 ? traced[frame->parent] : NBP_NONE;
        }
    }
    nbp_map_free(&index);
    return traced;
}

static const nbp_line_row *find_in(const nbp_line_row *rows, size_t count, const char *file,
                                   int64_t line) {
    for (size_t at = 0; at < count; at++) {
        if (rows[at].file == file && rows[at].line == line) {
            return &rows[at];
        }
    }
    return NULL;
}

const nbp_line_row *nbp_find_traced_line(const nbp_profile *profile, const char *file,
                                         int64_t line) {
    return find_in(profile->lines.items, profile->lines.count, file, line);
}

const nbp_line_row *nbp_find_line(const nbp_profile *profile, const char *file, int64_t line) {
    const nbp_line_row *row = nbp_find_traced_line(profile, file, line);
    return row ? row : find_in(profile->inner_lines.items, profile->inner_lines.count, file, line);
}

static int by_file_and_line(const void *first, const void *second) {
    const nbp_line_row *a = first, *b = second;
    int order = strcmp(a->file, b->file);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

void nbp_sort_inner_lines(nbp_profile *profile) {
    if (profile->inner_lines.count) {
        qsort(profile->inner_lines.items, profile->inner_lines.count, sizeof(nbp_line_row),
              by_file_and_line);
    }
}
