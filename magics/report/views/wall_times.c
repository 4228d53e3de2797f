/* The time of each step, and of each rank. Where there are many, the slowest are shown. */
#include "magics/report/views/listing.h"
#include "magics/report/views/parts.h"

enum {
    USUAL_ROWS = 20
};

static nbp_row *add_wall_time(nbp_sheet *sheet, nbp_column_id column, int64_t number,
                              int64_t wall_ns) {
    nbp_row *row = nbp_sheet_add(sheet, NBP_ROW_NAME, wall_ns == sheet->whole_ns ? "slowest" : "");
    row->values[column] = number;
    row->values[NBP_COLUMN_TIME] = row->values[NBP_COLUMN_BAR] = wall_ns;
    return row;
}

static void write_wall_times(nbp_writer *writer, const nbp_profile *profile, nbp_listing listing,
                             const char *noun) {
    int64_t sum_ns = 0, most_ns = 0;
    for (size_t at = 0; at < listing.count; at++) {
        sum_ns = nbp_plus(sum_ns, listing.length_ns(profile, at));
        most_ns = nbp_larger(most_ns, listing.length_ns(profile, at));
    }
    if (!listing.count) {
        return;
    }
    nbp_text title = {0};
    int64_t count = (int64_t)listing.count;
    nbp_text_format(&title, "%s %s%s, with a mean of %s", nbp_as_count(count).text, noun,
                    nbp_plural(count), nbp_as_time(sum_ns / count).text);
    nbp_sheet sheet = {.title = nbp_text_string(&title),
                       .label_title = "",
                       .whole_ns = count > 1 ? most_ns : INT64_MIN,
                       .failed = title.failed};
    nbp_write_listing(writer, profile, &listing, &sheet);
    nbp_text_free(&title);
}

static int64_t step_ns(const nbp_profile *profile, size_t at) {
    return profile->steps.items[at].wall_ns;
}

static void add_step(nbp_sheet *sheet, const nbp_profile *profile, size_t at) {
    add_wall_time(sheet, NBP_COLUMN_STEP, profile->steps.items[at].step, step_ns(profile, at));
}

void nbp_write_steps(nbp_writer *writer, const nbp_totals *totals) {
    nbp_listing listing = {
        totals->profile->steps.count, USUAL_ROWS, "faster step", true, step_ns, add_step};
    write_wall_times(writer, totals->profile, listing, "step");
}

static int64_t rank_ns(const nbp_profile *profile, size_t at) {
    return profile->per_rank.items[at]->wall_ns;
}

static void add_rank(nbp_sheet *sheet, const nbp_profile *profile, size_t at) {
    const nbp_profile *rank = profile->per_rank.items[at];
    nbp_device_totals device = nbp_device_totals_of(rank);
    nbp_row *row = add_wall_time(sheet, NBP_COLUMN_RANK, rank->rank, rank->wall_ns);
    row->values[NBP_COLUMN_WAIT] = device.has_work ? device.wait_ns : NBP_NONE;
    row->values[NBP_COLUMN_DEVICE] = device.device_ns;
}

void nbp_write_ranks(nbp_writer *writer, const nbp_totals *totals) {
    nbp_listing listing = {
        totals->profile->per_rank.count, USUAL_ROWS, "faster rank", true, rank_ns, add_rank};
    write_wall_times(writer, totals->profile, listing, "rank");
}
