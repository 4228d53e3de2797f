#include "magics/progress/checkpoints.h"

#include "magics/report/format/units.h"
#include "tracer/profile/file.h"

static void add_notes(nbp_profile *notes, const nbp_profile *whole, const nbp_profile *sampled) {
    nbp_profile_note(
        notes,
        "This profile is partial: it is a checkpoint, saved %s into a run that had not "
        "ended.",
        nbp_as_time((sampled ? sampled : whole)->wall_ns).text);
    if (sampled && whole) {
        nbp_profile_note(notes,
                         "Native code held the GIL. So only the findings and the sampled lines are "
                         "up to date, and the other rows cover the first %s.",
                         nbp_as_time(whole->wall_ns).text);
    } else if (sampled) {
        nbp_profile_note(notes,
                         "Native code held the GIL, so there are only findings and sampled lines.");
    }
    for (size_t at = 0; whole && at < whole->notes.count; at++) {
        nbp_profile_note(notes, "%s", whole->notes.items[at]);
    }
}

/* `mixed` borrows its tables from three profiles, which only writing it can bear. */
static bool write_json(nbp_text *json, const nbp_profile *whole, const nbp_profile *sampled) {
    nbp_profile mixed = whole ? *whole : *sampled, *notes = nbp_profile_new(NULL);
    if (!notes) {
        return false;
    }
    add_notes(notes, whole, sampled);
    mixed.notes = notes->notes;
    if (sampled) {
        mixed.wall_ns = sampled->wall_ns;
        mixed.inner_lines = sampled->inner_lines;
        mixed.frames = sampled->frames;
        mixed.moments = sampled->moments;
    }
    nbp_error error = {0};
    bool ok = !notes->incomplete && nbp_profile_write(&mixed, json, &error);
    nbp_profile_destroy(&notes);
    return ok;
}

static void write_file(nbp_checkpoint_file *file, const nbp_text *content) {
    nbp_error error = {0};
    if (!content->failed &&
        nbp_disk_write(file->path, content->bytes, content->size_bytes, file->mode, &error)) {
        file->is_written = file->mode.replace = true;
    }
}

void nbp_checkpoint_save(nbp_checkpoint_file *files, size_t count, const nbp_profile *whole,
                         const nbp_profile *sampled) {
    nbp_text json = {0};
    nbp_profile *profile = NULL;
    nbp_error error = {0};
    bool ok = (whole || sampled) && write_json(&json, whole, sampled);
    for (size_t at = 0; ok && at < count; at++) {
        if (!files[at].is_report) {
            write_file(&files[at], &json);
        } else if (profile || (profile = nbp_profile_read(json.bytes, json.size_bytes, &error))) {
            nbp_text report = {0};
            nbp_render_profile(profile, &files[at].request, &report);
            write_file(&files[at], &report);
            nbp_text_free(&report);
        }
    }
    nbp_profile_destroy(&profile);
    nbp_text_free(&json);
}
