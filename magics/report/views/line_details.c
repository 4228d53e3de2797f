#include "magics/report/views/line_details.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "magics/report/format/locations.h"
#include "tracer/profile/figures.h"
#include "tracer/profile/line_index.h"

enum {
    DETAILS_OF_A_LINE = 6
};

/* Then its time is already in that of the outer call. */
static bool is_recursive(const nbp_profile *profile, const nbp_call_path_row *path) {
    for (int64_t at = path->parent; at >= 0; at = profile->call_paths.items[at].parent) {
        const nbp_call_path_row *outer = &profile->call_paths.items[at];
        if (outer->line_row == path->line_row && outer->function == path->function) {
            return true;
        }
    }
    return false;
}

static bool gather_callees(nbp_line_details *details, const nbp_profile *profile) {
    nbp_map seen = {0};
    bool ok = true;
    for (size_t at = 0; ok && at < profile->call_paths.count; at++) {
        const nbp_call_path_row *path = &profile->call_paths.items[at];
        if (path->line_row < 0) {
            continue;
        }
        uint64_t key = nbp_map_pair((uint32_t)path->line_row, (uint32_t)path->function);
        uint64_t found = nbp_map_get(&seen, key);
        nbp_line_detail *detail =
            found ? &details->all.items[found - 1] : nbp_array_push(&details->all);
        ok = detail && (found || nbp_map_put(&seen, key, details->all.count));
        if (ok) {
            detail->line_row = path->line_row;
            detail->callee = &profile->functions.items[path->function];
            detail->count = nbp_plus(detail->count, path->calls);
            if (!found || !is_recursive(profile, path)) {
                detail->total_ns = nbp_plus(detail->total_ns, path->total_ns);
                detail->device_ns = nbp_plus(detail->device_ns, path->device_ns);
            }
        }
    }
    nbp_map_free(&seen);
    return ok;
}

static bool gather_launches(nbp_line_details *details, const nbp_profile *profile) {
    nbp_map rows = {0};
    bool ok = !profile->device_ops.count ||
              nbp_index_lines(&rows, profile->lines.items, profile->lines.count);
    for (size_t at = 0; ok && at < profile->device_ops.count; at++) {
        const nbp_device_op_row *op = &profile->device_ops.items[at];
        uint64_t found = nbp_map_get(&rows, nbp_line_key(op->file, op->line));
        nbp_line_detail *detail = found ? nbp_array_push(&details->all) : NULL;
        ok = detail || !found;
        if (detail) {
            *detail =
                (nbp_line_detail){(int64_t)found - 1, NULL, op, op->count, NBP_NONE, op->device_ns};
        }
    }
    nbp_map_free(&rows);
    return ok;
}

static int compare(const void *left, const void *right) {
    const nbp_line_detail *one = left, *other = right;
    if (one->line_row != other->line_row) {
        return one->line_row < other->line_row ? -1 : 1;
    }
    int64_t one_ns = nbp_larger(one->total_ns, one->device_ns);
    int64_t other_ns = nbp_larger(other->total_ns, other->device_ns);
    return (one_ns < other_ns) - (one_ns > other_ns);
}

bool nbp_line_details_gather(nbp_line_details *details, const nbp_profile *profile) {
    details->home = nbp_home_file(profile);
    if (!gather_callees(details, profile) || !gather_launches(details, profile)) {
        return false;
    }
    if (details->all.count) {
        qsort(details->all.items, details->all.count, sizeof *details->all.items, compare);
    }
    for (size_t at = details->all.count; at > 0; at--) {
        uint64_t line_row = (uint64_t)details->all.items[at - 1].line_row;
        if (!nbp_map_put(&details->first_of_line, line_row, at)) {
            return false;
        }
    }
    return true;
}

void nbp_line_details_free(nbp_line_details *details) {
    nbp_array_free(&details->all);
    nbp_map_free(&details->first_of_line);
}

static nbp_row *add_detail(const nbp_line_details *details, const nbp_line_detail *detail,
                           nbp_column_id column, nbp_sheet *sheet) {
    const nbp_function_row *callee = detail->callee;
    char label[512];
    snprintf(label, sizeof label, "%s %.480s", callee ? "↳ called" : "↳ launched",
             nbp_show(callee ? callee->name : detail->launch->name, 100).text);
    nbp_row *row = nbp_sheet_add(sheet, NBP_ROW_DETAIL, label);
    row->aside =
        callee
            ? nbp_sheet_keep(
                  sheet,
                  nbp_cell_location(details->home, callee->file, callee->cell, callee->line).text)
            : nbp_sheet_keep(sheet, detail->launch->kind);
    row->values[NBP_COLUMN_HITS] = detail->count;
    row->values[column] = detail->total_ns;
    row->values[NBP_COLUMN_DEVICE] = detail->device_ns;
    return row;
}

void nbp_line_details_add(const nbp_line_details *details, size_t line_row, nbp_column_id column,
                          nbp_sheet *sheet) {
    size_t after_first = nbp_map_get(&details->first_of_line, line_row);
    if (!after_first || sheet->failed) {
        return;
    }
    nbp_row *line = &sheet->rows.items[sheet->rows.count - 1];
    line->is_closed = true;
    size_t depth = line->depth + 1, indent = strspn(line->label, " ") + 2;
    const nbp_line_detail *first = &details->all.items[after_first - 1];
    size_t count = 1;
    while (after_first + count <= details->all.count && first[count].line_row == first->line_row) {
        count++;
    }
    for (size_t at = 0; at < count && at <= DETAILS_OF_A_LINE; at++) {
        nbp_row *row = at < DETAILS_OF_A_LINE ? add_detail(details, &first[at], column, sheet)
                                              : nbp_sheet_fold(sheet, count - at, "shorter one");
        row->depth = depth;
        row->indent = indent;
        row->is_extra = true;
    }
}
