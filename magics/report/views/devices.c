/* The device operations, how busy each device was, and the wait for it after the end. */
#include "magics/report/format/locations.h"
#include "magics/report/views/listing.h"
#include "magics/report/views/parts.h"

enum {
    USUAL_OPERATIONS = 15,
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
                        nbp_location(nbp_home_file(profile), op->file, op->line).text);
    }
    if (profile->devices.count > 1 && op->device) {
        nbp_text_format(&aside, " on %s", op->device);
    }
    row->aside = nbp_sheet_keep(sheet, nbp_text_string(&aside));
    sheet->failed |= aside.failed;
    nbp_text_free(&aside);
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

    int64_t span_ns = nbp_plus(profile->wall_ns, profile->device_tail_ns);
    for (size_t at = 0; at < nbp_rows_that_fit(writer, profile->devices.count); at++) {
        const nbp_device_row *device = &profile->devices.items[at];
        if (device->busy_ns >= 0) {
            nbp_say(writer, NBP_SAY_FACT,
                    "%s (%s) was busy for %s, " NBP_STRONG("%s") " of the time.",
                    nbp_show(device->name, DEVICE_COLUMNS).text,
                    nbp_show(device->back_end, DEVICE_COLUMNS).text,
                    nbp_as_time(device->busy_ns).text, nbp_as_share(device->busy_ns, span_ns).text);
        }
    }
    if (profile->device_tail_ns > 0) {
        nbp_say(writer, NBP_SAY_FACT,
                "Waiting for the device at the end took a further " NBP_STRONG("%s") ".",
                nbp_as_time(profile->device_tail_ns).text);
    }
}
