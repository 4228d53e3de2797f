#include "tracer/profile/diff_items.h"

#include <string.h>

/* FNV-1a. Spaces are skipped, so that a line stays itself when it is indented or reformatted. */
static uint64_t key_of(const char *first, const char *second) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    const char *parts[] = {first, "\n", second};
    for (size_t part = 0; part < NBP_COUNT(parts); part++) {
        for (const char *at = parts[part]; at && *at; at++) {
            if (*at != ' ' && *at != '\t') {
                hash = (hash ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
            }
        }
    }
    return hash;
}

static nbp_diff_item named(const char *name, const char *qualifier, int64_t count, int64_t host_ns,
                           int64_t device_ns) {
    return (nbp_diff_item){.key = key_of(name, qualifier),
                           .name = name ? name : "",
                           .cell = NBP_NONE,
                           .line = NBP_NONE,
                           .count = count,
                           .host_ns = host_ns,
                           .device_ns = device_ns,
                           .figures = nbp_no_figures()};
}

/* A cell's file has a new name each time that it is edited, so a line is known by its text. */
static nbp_diff_item item_of(const nbp_line_row *row) {
    nbp_diff_item item =
        named(row->source, NULL, row->hits, row->figures.self_ns, row->figures.self_device_ns);
    item.file = row->file;
    item.cell = row->cell;
    item.line = row->line;
    item.figures = row->figures;
    item.is_own = true;
    return item;
}

static nbp_diff_item line_item(const nbp_profile *profile, size_t at) {
    return item_of(&profile->lines.items[at]);
}

static nbp_diff_item inner_line_item(const nbp_profile *profile, size_t at) {
    return item_of(&profile->inner_lines.items[at]);
}

/* A library's folder differs between machines, so only the file's own name counts. */
static nbp_diff_item function_item(const nbp_profile *profile, size_t at) {
    const nbp_function_row *row = &profile->functions.items[at];
    const char *module = row->file && row->is_own <= 0 ? basename(row->file) : NULL;
    nbp_diff_item item =
        named(row->name, module, row->calls, row->figures.total_ns, row->figures.device_ns);
    item.file = row->file;
    item.cell = row->cell;
    item.line = row->line;
    item.figures = row->figures;
    item.is_own = row->is_own > 0;
    return item;
}

/* A layer whose shapes changed is still the same layer. */
static nbp_diff_item layer_item(const nbp_profile *profile, size_t at) {
    const nbp_layer_row *row = &profile->layers.items[at];
    return named(nbp_has_path(row) ? row->path : row->name, NULL, row->calls,
                 nbp_plus(row->host_ns, row->backward_host_ns),
                 nbp_plus(row->device_ns, row->backward_device_ns));
}

static nbp_diff_item device_op_item(const nbp_profile *profile, size_t at) {
    const nbp_device_op_row *row = &profile->device_ops.items[at];
    return named(row->name, row->kind, row->count, NBP_NONE, row->device_ns);
}

static nbp_diff_item dispatch_item(const nbp_profile *profile, size_t at) {
    const nbp_dispatch_row *row = &profile->dispatches.items[at];
    return named(row->name, NULL, nbp_plus(row->accelerated_calls, row->fallback_calls),
                 nbp_plus(row->accelerated_ns, row->fallback_ns), NBP_NONE);
}

static nbp_diff_item step_item(const nbp_profile *profile, size_t at) {
    const nbp_step_row *row = &profile->steps.items[at];
    nbp_diff_item item = named("step", NULL, 1, row->wall_ns, NBP_NONE);
    item.key = (uint64_t)row->step;
    item.line = row->step;
    return item;
}

static void add_to(nbp_diff_item *sum, const nbp_diff_item *item) {
    sum->count = nbp_plus(sum->count, item->count);
    sum->host_ns = nbp_plus(sum->host_ns, item->host_ns);
    nbp_figures_add(&sum->figures, &item->figures);
    sum->device_ns = nbp_plus(sum->device_ns, item->device_ns);
}

bool nbp_diff_gather(nbp_diff_items *items, const nbp_profile *profile, nbp_diff_table table) {
    const struct {
        size_t count;
        nbp_diff_item (*item)(const nbp_profile *profile, size_t at);
    } sources[NBP_DIFF_TABLE_COUNT] = {
        [NBP_DIFF_LINES] = {profile->lines.count, line_item},
        [NBP_DIFF_INNER_LINES] = {profile->inner_lines.count, inner_line_item},
        [NBP_DIFF_FUNCTIONS] = {profile->functions.count, function_item},
        [NBP_DIFF_LAYERS] = {profile->layers.count, layer_item},
        [NBP_DIFF_DEVICE_OPS] = {profile->device_ops.count, device_op_item},
        [NBP_DIFF_DISPATCHES] = {profile->dispatches.count, dispatch_item},
        [NBP_DIFF_STEPS] = {profile->steps.count, step_item},
    };
    /* Equal lines are told apart by their neighbours. Other rows with one key, such as lambdas,
     * sampled lines or a kernel launched from two lines, have no order to go by, and are summed. */
    nbp_map seen = {0};
    bool ok = true;
    for (size_t at = 0; ok && at < sources[table].count; at++) {
        nbp_diff_item item = sources[table].item(profile, at);
        size_t found = nbp_map_get(&seen, item.key);
        if (found) {
            add_to(&items->items[found - 1], &item);
            continue;
        }
        nbp_diff_item *added = nbp_array_push(items);
        ok = added && (table == NBP_DIFF_LINES || nbp_map_put(&seen, item.key, items->count));
        if (ok) {
            *added = item;
        }
    }
    nbp_map_free(&seen);
    return ok;
}
