#include "tracer/journal/status.h"

#include "base/json_write.h"
#include "base/names.h"
#include "base/utf8.h"
#include "tracer/linux/proc.h"
#include "tracer/linux/resident.h"
#include "tracer/recording/clock.h"
#include "tracer/texts/text_lines.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    COUNTER_NS = 500000000
};

void nbp_add_grower(nbp_spot growers[NBP_STATUS_GROWERS], const nbp_spot *spot) {
    size_t at = NBP_STATUS_GROWERS;
    while (at && growers[at - 1].size_bytes < spot->size_bytes) {
        at--;
    }
    if (at < NBP_STATUS_GROWERS) {
        memmove(growers + at + 1, growers + at, (NBP_STATUS_GROWERS - at - 1) * sizeof *growers);
        growers[at] = *spot;
    }
}

void nbp_copy_cut(char *to, size_t size_bytes, const char *from) {
    size_t kept_bytes = nbp_utf8_whole_bytes(from, strnlen(from, size_bytes - 1));
    memcpy(to, from, kept_bytes);
    to[kept_bytes] = '\0';
}

static void quote(nbp_status_file *file, nbp_spot *spot) {
    uint64_t key = nbp_map_mix(nbp_names_hash(spot->file), (uint64_t)spot->line);
    __typeof__(&file->quotes[0]) known = &file->quotes[(key >> 32) % NBP_REMEMBERED_SPOTS];
    if (known->key != key) {
        nbp_text_lines text = {0};
        nbp_text_lines_find(&text, spot->file, true);
        known->key = key;
        known->line = spot->line;
        known->cell = text.cell ? text.cell->cell : -1;
        const char *source = text.cell || nbp_text_lines_fit(&text, spot->function, spot->line)
                                 ? nbp_text_lines_get(&text, &known->line)
                                 : NULL;
        nbp_copy_cut(known->source, sizeof known->source,
                     source ? source + strspn(source, " \t") : "");
        nbp_text_lines_free(&text);
    }
    spot->line = known->line;
    spot->cell = known->cell;
    memcpy(spot->source, known->source, sizeof spot->source);
}

static void add_spot(nbp_status_file *file, nbp_text *json, nbp_spot *spot) {
    if (!spot->is_quoted) {
        quote(file, spot);
    }
    nbp_text_format(json,
                    "{\"cell\":%" PRId64 ",\"line\":%" PRId64 ",\"bytes\":%" PRId64 ",\"file\":",
                    spot->cell, spot->line, spot->size_bytes);
    nbp_json_add_string(json, spot->cell < 0 ? spot->file : "");
    nbp_text_add(json, ",\"source\":");
    nbp_json_add_string(json, spot->source);
    nbp_text_add(json, "}");
}

static void add_cell(nbp_status_file *file, nbp_text *json, nbp_cell_status *cell) {
    nbp_text_format(json,
                    "{\"number\":%" PRId64 ",\"start_ns\":%" PRId64 ",\"line_start_ns\":%" PRId64
                    ",\"shows_outputs\":%s,\"lines\":[",
                    cell->number, cell->start_unix_ns, cell->line_unix_ns,
                    cell->shows_outputs ? "true" : "false");
    if (cell->outer.line) {
        add_spot(file, json, &cell->outer);
    }
    if (cell->inner.line) {
        nbp_text_add(json, cell->outer.line ? "," : "");
        add_spot(file, json, &cell->inner);
    }
    nbp_text_add(json, "]}");
}

/* memory.events of cgroup v2, and memory.oom_control of v1, both have this line. */
static void count_oom_kills(nbp_status_file *file) {
    static const char name[] = "\noom_kill ";
    int64_t now_ns = nbp_monotonic_ns();
    if (!file->counted_ns || now_ns - file->counted_ns > COUNTER_NS) {
        char text[512];
        nbp_proc_read(text, sizeof text, "%s", file->counter_path);
        const char *found = strstr(text, name);
        file->oom_kills = found ? strtoll(found + strlen(name), NULL, 10) : -1;
        file->counted_ns = now_ns;
    }
}

/* One write, so that a kill leaves the old text or the new. Spaces cover the rest of a longer one.
 */
static int overwrite(nbp_status_file *file, nbp_text *json) {
    if (json->size_bytes < file->size_bytes) {
        nbp_text_format(json, "%*s", (int)(file->size_bytes - json->size_bytes), "");
    }
    if (json->failed) {
        return 0; /* the next one may fit */
    }
    int descriptor = open(file->path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) {
        return errno;
    }
    ssize_t written = pwrite(descriptor, json->bytes, json->size_bytes, 0);
    int cause = written < 0 ? errno : (size_t)written < json->size_bytes ? ENOSPC : 0;
    close(descriptor);
    file->size_bytes = json->size_bytes;
    return cause;
}

int nbp_status_write(nbp_status_file *file, nbp_status *status) {
    count_oom_kills(file);
    nbp_text json = {0};
    nbp_text_format(&json,
                    "%s,\"oom_kills\":%" PRId64 ",\"resident_bytes\":%" PRId64
                    ",\"written_ns\":%" PRId64 ",\"cells\":[",
                    file->heading, file->oom_kills, nbp_resident_bytes(), nbp_unix_ns());
    for (size_t at = 0; at < status->cell_count; at++) {
        nbp_text_add(&json, at ? "," : "");
        add_cell(file, &json, &status->cells[at]);
    }
    nbp_text_add(&json, "],\"growth\":[");
    for (size_t at = 0; status->cell_count && at < NBP_STATUS_GROWERS && status->growers[at].line;
         at++) {
        nbp_text_add(&json, at ? "," : "");
        add_spot(file, &json, &status->growers[at]);
    }
    nbp_text_add(&json, "]}");
    int cause = overwrite(file, &json);
    nbp_text_free(&json);
    return cause;
}
