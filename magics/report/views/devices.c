/* The device operations, how busy each device was, the wait for it after the end, and the lines
 * that kept it waiting. */
#include <stdlib.h>

#include "magics/report/format/locations.h"
#include "magics/report/format/ranking.h"
#include "magics/report/views/listing.h"
#include "magics/report/views/parts.h"

enum {
    USUAL_OPERATIONS = 15,
    USUAL_IDLE_ROWS = 5,
    DEVICE_COLUMNS = 80,
};

static int64_t operation_ns(const nbp_profile *profile, size_t at) {
    return profile->device_ops.items[at].device_ns;
}

static void add_operation(nbp_sheet *sheet, const nbp_profile *profile, size_t at) {
    const nbp_device_op_row *op = &profile->device_ops.items[at];
    nbp_row *row = nbp_sheet_add(sheet, NBP_ROW_NAME, op->name);
    row->values[NBP_COLUMN_RUNS] = op->count;
    row->values[NBP_COLUMN_EACH] = op->count > 0 ? op->device_ns / op->count : NBP_NONE;
    row->values[NBP_COLUMN_SHARE] = op->device_ns;
    row->values[NBP_COLUMN_DEVICE] = row->values[NBP_COLUMN_DEVICE_BAR] = op->device_ns;
    nbp_text aside = {0};
    nbp_text_add(&aside, op->kind ? op->kind : "work");
    if (op->file) {
        nbp_text_format(&aside, " from %s",
                        nbp_cell_location(nbp_home_file(profile), op->file,
                                          nbp_profile_cell_of(profile, op->file), op->line)
                            .text);
    }
    if (profile->devices.count > 1 && op->device) {
        nbp_text_format(&aside, " on %s", op->device);
    }
    row->aside = nbp_sheet_keep(sheet, nbp_text_string(&aside));
    sheet->failed |= aside.failed;
    nbp_text_free(&aside);
}

/* The rows that tell where a device was idle: the traced lines, else the sampled ones, else the
 * functions. */
typedef struct {
    const nbp_line_row *lines; /* NULL for the functions */
    size_t count;
} idle_rows;

static bool has_idle_time(idle_rows rows) {
    for (size_t at = 0; at < rows.count; at++) {
        if (rows.lines[at].figures.device_idle_ns > 0) {
            return true;
        }
    }
    return false;
}

static idle_rows choose_idle_rows(const nbp_profile *profile) {
    idle_rows traced = {profile->lines.items, profile->lines.count},
              sampled = {profile->inner_lines.items, profile->inner_lines.count};
    return has_idle_time(traced)    ? traced
           : has_idle_time(sampled) ? sampled
                                    : (idle_rows){NULL, profile->functions.count};
}

static void add_idle_row(nbp_sheet *sheet, const nbp_profile *profile, idle_rows rows,
                         nbp_ranked ranked) {
    const char *home = nbp_home_file(profile);
    nbp_row *row;
    nbp_shown location;
    if (rows.lines) {
        const nbp_line_row *line = &rows.lines[ranked.index];
        row = nbp_sheet_add(sheet, NBP_ROW_NAME, nbp_quote(line->source).text);
        location = nbp_cell_location(home, line->file, line->cell, line->line);
    } else {
        const nbp_function_row *function = &profile->functions.items[ranked.index];
        row = nbp_sheet_add(sheet, NBP_ROW_NAME, function->name);
        location = nbp_cell_location(home, function->file, function->cell, function->line);
    }
    row->aside = nbp_sheet_keep(sheet, location.text);
    row->values[NBP_COLUMN_IDLE] = row->values[NBP_COLUMN_SHARE] = ranked.key;
    row->values[NBP_COLUMN_BAR] = ranked.key;
}

/* Only the rows that cost the device at least 1% of the run. */
static void write_idle_rows(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    idle_rows rows = choose_idle_rows(profile);
    nbp_ranked *ranked = nbp_scratch(writer, rows.count, sizeof *ranked);
    size_t count = 0;
    for (size_t at = 0; ranked && at < rows.count; at++) {
        int64_t idle_ns = rows.lines ? rows.lines[at].figures.device_idle_ns
                                     : profile->functions.items[at].figures.device_idle_ns;
        if (idle_ns > 0 && idle_ns >= totals->run_ns / 100) {
            ranked[count++] = (nbp_ranked){.key = idle_ns, .index = at};
        }
    }
    if (count) {
        nbp_sheet sheet = {.title = profile->devices.count > 1 ? "What kept a device waiting"
                                                               : "What kept the device waiting",
                           .label_title = rows.lines ? "Source" : "Function",
                           .whole_ns = totals->run_ns};
        nbp_rank(ranked, count);
        size_t shown = nbp_rows_to_show(writer, count, USUAL_IDLE_ROWS);
        for (size_t rank = 0; rank < shown; rank++) {
            add_idle_row(&sheet, profile, rows, ranked[rank]);
        }
        if (shown < count) {
            nbp_sheet_fold(&sheet, count - shown, rows.lines ? "line" : "function");
            writer->left_out = true;
        }
        nbp_write_sheet(writer, &sheet);
    }
    free(ranked);
}

static int64_t run_and_tail_ns(const nbp_profile *profile) {
    return nbp_plus(profile->wall_ns, profile->device_tail_ns);
}

/* The time in which the device could have worked. In a job, that of the ranks that used it. */
static int64_t available_ns(const nbp_profile *profile, const nbp_device_row *device) {
    int64_t sum_ns = 0;
    for (size_t rank = 0; rank < profile->per_rank.count; rank++) {
        const nbp_profile *own = profile->per_rank.items[rank];
        for (size_t at = 0; at < own->devices.count; at++) {
            if (strcmp(own->devices.items[at].name, device->name) == 0) {
                sum_ns = nbp_plus(sum_ns, run_and_tail_ns(own));
            }
        }
    }
    return sum_ns ? sum_ns : run_and_tail_ns(profile);
}

void nbp_write_devices(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    if (!totals->has_device_work) {
        return;
    }
    nbp_listing listing = {profile->device_ops.count,
                           USUAL_OPERATIONS,
                           "operation",
                           false,
                           operation_ns,
                           add_operation};
    nbp_sheet sheet = {.title = "Device operations, by the device's own clock",
                       .label_title = "Operation",
                       .whole_ns = totals->device_ns,
                       .is_sortable = true,
                       .sorted_by = NBP_COLUMN_DEVICE};
    nbp_write_listing(writer, profile, &listing, &sheet);

    for (size_t at = 0; at < nbp_rows_that_fit(writer, profile->devices.count); at++) {
        const nbp_device_row *device = &profile->devices.items[at];
        if (device->busy_ns >= 0) {
            int64_t span_ns = available_ns(profile, device);
            nbp_say(writer, NBP_SAY_FACT,
                    "%s (%s) was busy for %s, " NBP_STRONG("%s") " of the time, and idle for %s.",
                    nbp_show(device->name, DEVICE_COLUMNS).text,
                    nbp_show(device->back_end, DEVICE_COLUMNS).text,
                    nbp_as_time(device->busy_ns).text, nbp_as_share(device->busy_ns, span_ns).text,
                    nbp_as_time(nbp_minus(span_ns, device->busy_ns)).text);
        }
    }
    if (profile->device_tail_ns > 0) {
        nbp_say(writer, NBP_SAY_FACT,
                "Waiting for the device at the end took a further " NBP_STRONG("%s") ".",
                nbp_as_time(profile->device_tail_ns).text);
    }
    write_idle_rows(writer, totals);
}
