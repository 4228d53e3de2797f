#include "magics/report/findings/memory.h"

#include "magics/report/format/locations.h"
#include "magics/report/format/units.h"
#include "magics/report/writers/writer.h"
#include "tracer/profile/line_index.h"

#include <string.h>

enum {
    LEAST_BYTES = 1000000,
    LEAST_PASSES = 3,
};

static int64_t hits_of(const nbp_profile *profile, const char *file, int64_t line) {
    const nbp_line_row *row = nbp_find_traced_line(profile, file, line);
    return row ? row->hits : NBP_NONE;
}

/* A comprehension builds one result, so its rounds are no passes. */
static bool is_in_loop(const nbp_frame_row *frame) {
    return frame->loop && !strstr(nbp_unindented(frame->source), " for ");
}

/* Whether the sampler saw the line in a loop, or under a line that is in one. */
static bool was_seen_in_loop(const nbp_profile *profile, const nbp_memory_line_row *row) {
    const nbp_frame_row *frames = profile->frames.items;
    for (size_t at = 0; at < profile->frames.count; at++) {
        bool is_own = frames[at].file == row->file && frames[at].line == row->line;
        for (int64_t up = is_own ? (int64_t)at : NBP_NONE; up >= 0; up = frames[up].parent) {
            if (is_in_loop(&frames[up]) ||
                hits_of(profile, frames[up].file, frames[up].line) >= LEAST_PASSES) {
                return true;
            }
        }
    }
    return false;
}

static int64_t held_at_peak(const nbp_profile *profile, const nbp_memory_line_row *row) {
    (void)profile;
    return row->at_peak_bytes;
}

/* A line that replaces its result at each pass stops rising after the second, and one that builds a
 * large result runs once. */
static int64_t grown(const nbp_profile *profile, const nbp_memory_line_row *row) {
    if (row->retained_bytes < nbp_larger(LEAST_BYTES, profile->peak_bytes / 100) ||
        row->rises < LEAST_PASSES || row->allocated_at_high_bytes < row->allocated_bytes / 4 * 3) {
        return 0;
    }
    int64_t hits = hits_of(profile, row->file, row->line);
    bool has_passes = hits != NBP_NONE
                          ? hits >= LEAST_PASSES
                          : row->turns >= LEAST_PASSES || was_seen_in_loop(profile, row);
    return has_passes ? row->retained_bytes : 0;
}

static void add_line(nbp_text *text, const nbp_profile *profile, const nbp_memory_line_row *row) {
    nbp_text_format(
        text, NBP_STRONG("%s"),
        nbp_cell_location(nbp_home_file(profile), row->file, row->cell, row->line).text);
    if (*nbp_quote(row->source).text) {
        nbp_text_format(text, ", " NBP_CODE("%s"), nbp_quote(row->source).text);
    }
}

static void word_peak(nbp_text *text, const nbp_profile *profile, const nbp_memory_line_row *row,
                      nbp_finding *finding) {
    /* In a merged profile, each rank or cell had a peak of its own. */
    int64_t whole_bytes = 0;
    for (size_t at = 0; at < profile->memory_lines.count; at++) {
        whole_bytes = nbp_plus(whole_bytes, profile->memory_lines.items[at].at_peak_bytes);
    }
    whole_bytes = nbp_larger(whole_bytes, profile->peak_bytes);
    finding->share = (double)row->at_peak_bytes / (double)whole_bytes;
    nbp_text_format(text, "Memory peaked at " NBP_STRONG("%s") ", and %s of that was held by ",
                    nbp_as_bytes(profile->peak_bytes).text,
                    nbp_as_share(row->at_peak_bytes, whole_bytes).text);
    add_line(text, profile, row);
    nbp_text_add(text, ".");
    if (row->retained_bytes < row->at_peak_bytes / 2 && finding->share > 0.33) {
        finding->advice = "That memory was freed again. Work in chunks, in place or on fewer "
                          "columns, so that less of it is needed at once.";
    }
}

static void word_growth(nbp_text *text, const nbp_profile *profile, const nbp_memory_line_row *row,
                        nbp_finding *finding) {
    finding->share = (double)row->retained_bytes /
                     (double)nbp_larger(profile->retained_bytes, row->retained_bytes);
    nbp_text_format(text, NBP_STRONG("%s") " grew with each pass and stayed, from ",
                    nbp_as_bytes(row->retained_bytes).text);
    add_line(text, profile, row);
    nbp_text_add(text, ".");
    finding->advice = "If you did not mean to keep it, look for a list or cache that it goes into, "
                      "or a slice that keeps its whole array alive.";
}

static const struct {
    const char *name;
    int64_t (*bytes_of)(const nbp_profile *profile, const nbp_memory_line_row *row);
    void (*word)(nbp_text *text, const nbp_profile *profile, const nbp_memory_line_row *row,
                 nbp_finding *finding);
} causes[] = {
    {"memory_peak", held_at_peak, word_peak},
    {"memory_growth", grown, word_growth},
};

bool nbp_add_memory_findings(nbp_findings *findings, const nbp_profile *profile) {
    for (size_t cause = 0; profile->peak_bytes >= LEAST_BYTES && cause < NBP_COUNT(causes);
         cause++) {
        const nbp_memory_line_row *top = NULL;
        int64_t top_bytes = 0;
        for (size_t at = 0; at < profile->memory_lines.count; at++) {
            int64_t size_bytes = causes[cause].bytes_of(profile, &profile->memory_lines.items[at]);
            top = size_bytes > top_bytes ? &profile->memory_lines.items[at] : top;
            top_bytes = nbp_larger(size_bytes, top_bytes);
        }
        if (!top) {
            continue;
        }
        nbp_finding *finding = nbp_array_push(&findings->of_memory);
        if (!finding) {
            return false;
        }
        *finding = (nbp_finding){.cause = causes[cause].name,
                                 .file = top->file,
                                 .source = top->source,
                                 .cell = top->cell,
                                 .line = top->line,
                                 .frame = NBP_NONE,
                                 .function = NBP_NONE,
                                 .ns = NBP_NONE};
        nbp_text text = {0};
        causes[cause].word(&text, profile, top, finding);
        finding->text = text.failed ? NULL : nbp_names_keep(&findings->sentences, text.bytes);
        nbp_text_free(&text);
        if (!finding->text) {
            return false;
        }
    }
    return true;
}
