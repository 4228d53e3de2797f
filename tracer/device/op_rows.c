#include "tracer/device/op_rows.h"

#include <stdlib.h>

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

/* Equal strings of one profile share an address. */
static int compare_ops(const void *first, const void *second) {
    const nbp_device_op_row *a = first, *b = second;
    int order = compare_addresses(a->file, b->file);
    order = order ? order : (a->line > b->line) - (a->line < b->line);
    order = order ? order : compare_addresses(a->name, b->name);
    order = order ? order : compare_addresses(a->kind, b->kind);
    return order ? order : compare_addresses(a->device, b->device);
}

static int longest_first(const void *first, const void *second) {
    const nbp_device_op_row *a = first, *b = second;
    return (a->device_ns < b->device_ns) - (a->device_ns > b->device_ns);
}

bool nbp_device_op_rows_fill(nbp_profile *profile, const nbp_device_totals *devices,
                             const nbp_source_row *(*line_of)(void *context, nbp_site site),
                             void *context) {
    for (size_t at = 0; at < devices->work.count; at++) {
        const nbp_device_work *work = &devices->work.items[at];
        nbp_device_op_row *op = nbp_profile_add(profile, device_ops);
        if (!op) {
            return false;
        }
        *op = (nbp_device_op_row){work->name, work->kind,  work->device,   NULL,
                                  NBP_NONE,   work->count, work->device_ns};
        const nbp_source_row *line = line_of(context, work->site);
        if (line) {
            op->file = nbp_profile_keep(profile, line->file);
            op->line = line->line;
        }
    }
    if (!profile->device_ops.count) {
        return true;
    }
    /* One line can launch from several sites. */
    nbp_device_op_row *ops = profile->device_ops.items;
    qsort(ops, profile->device_ops.count, sizeof *ops, compare_ops);
    size_t last = 0;
    for (size_t at = 1; at < profile->device_ops.count; at++) {
        if (compare_ops(&ops[last], &ops[at]) == 0) {
            ops[last].count += ops[at].count;
            ops[last].device_ns += ops[at].device_ns;
        } else {
            ops[++last] = ops[at];
        }
    }
    profile->device_ops.count = last + 1;
    qsort(ops, profile->device_ops.count, sizeof *ops, longest_first);
    return true;
}
