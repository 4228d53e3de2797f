/* The worker processes, and for whom each line waited. */
#include "magics/report/findings/worker_waits.h"
#include "magics/report/format/locations.h"
#include "magics/report/views/listing.h"
#include "magics/report/views/parts.h"

enum {
    USUAL_WORKERS = 6,
    USUAL_WAITS = 3,
    COMMAND_COLUMNS = 60,
};

static int64_t work_ns(const nbp_profile *profile, size_t at) {
    return nbp_larger(profile->workers.items[at].cpu_ns, profile->workers.items[at].busy_ns);
}

static void add_worker(nbp_sheet *sheet, const nbp_profile *profile, size_t at) {
    const nbp_worker_row *worker = &profile->workers.items[at];
    /* The folder of a program would crowd out its arguments. */
    const char *command = worker->command, *slash = memrchr(command, '/', strcspn(command, " "));
    nbp_row *row = nbp_sheet_add(sheet, NBP_ROW_NAME,
                                 nbp_show(slash ? slash + 1 : command, COMMAND_COLUMNS).text);
    row->aside = nbp_sheet_keep(sheet, worker->host ? worker->host : "");
    row->values[NBP_COLUMN_RANK] = worker->rank;
    row->values[NBP_COLUMN_PID] = worker->pid;
    row->values[NBP_COLUMN_BUSY] = worker->busy_ns;
    row->values[NBP_COLUMN_PROCESS_TIME] = worker->cpu_ns;
    row->values[NBP_COLUMN_PEAK_RESIDENT] = worker->peak_resident_bytes;
}

static nbp_shown location_of(const nbp_profile *profile, const nbp_frame_row *frame) {
    return nbp_cell_location(nbp_home_file(profile), frame->file, frame->cell, frame->line);
}

static void say_wait(nbp_writer *writer, const nbp_profile *profile, const nbp_line_wait *wait) {
    nbp_text text = {0};
    nbp_text_format(&text, "The wait for workers%s%s took %s.", wait->waiter ? " on " : "",
                    wait->waiter ? location_of(profile, wait->waiter).text : "",
                    nbp_as_time(wait->ns).text);
    nbp_describe_line_wait(&text, wait);
    if (wait->hottest) {
        nbp_text_format(&text, " The hottest line there was %s.",
                        location_of(profile, wait->hottest).text);
    }
    nbp_say_text(writer, NBP_SAY_FACT, &text);
}

void nbp_write_workers(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    nbp_line_waits waits = {0};
    writer->out->failed |= !nbp_line_waits_build(&waits, profile);
    size_t notable = 0;
    while (notable < waits.count && waits.items[notable].ns > totals->run_ns / 20) {
        notable++;
    }
    /* An idle pool's housekeeping is not worth a table. */
    int64_t sum_ns = 0, most_cpu_ns = 0;
    for (size_t at = 0; at < profile->workers.count; at++) {
        sum_ns = nbp_plus(sum_ns, work_ns(profile, at));
        most_cpu_ns = nbp_larger(most_cpu_ns, profile->workers.items[at].cpu_ns);
    }
    if (profile->workers.count && (notable || most_cpu_ns > totals->run_ns / 10)) {
        nbp_listing listing = {
            profile->workers.count, USUAL_WORKERS, "worker", false, work_ns, add_worker};
        nbp_sheet sheet = {
            .title = "Worker processes", .label_title = "Command", .whole_ns = sum_ns};
        nbp_write_listing(writer, profile, &listing, &sheet);
    }
    /* The finding describes a single wait already. */
    for (size_t at = 0; notable > 1 && at < nbp_rows_to_show(writer, notable, USUAL_WAITS); at++) {
        say_wait(writer, profile, &waits.items[at]);
    }
    nbp_array_free(&waits);
}
