/* The end of a report: how to read its figures, and what was not measured. */
#include "magics/report/views/parts.h"

enum {
    NOTE_COLUMNS = 1500
};

static bool counts_calls(const nbp_profile *profile) {
    for (size_t at = 0; at < profile->functions.count; at++) {
        if (profile->functions.items[at].calls >= 0) {
            return true;
        }
    }
    return false;
}

/* The function view's estimate of its own cost is good to about a quarter: docs/numbers.md. */
static void say_how_far_off_times_may_be(nbp_writer *writer, const nbp_profile *profile) {
    int64_t doubt_ns = profile->overhead_ns / 4;
    if (counts_calls(profile) && doubt_ns > (profile->wall_ns - profile->overhead_ns) / 10) {
        nbp_say(writer, NBP_SAY_FOOTNOTE,
                "That is an estimate, so the times of functions that make many calls may be off by "
                "%s in all. " NBP_CODE("--sample") " gives truer times, but no counts.",
                nbp_as_time(doubt_ns).text);
    }
}

static void say_what_shares_are_of(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    nbp_formatted whole = nbp_as_time(totals->whole_ns);
    if (profile->per_rank.count > 1) {
        nbp_say(writer, NBP_SAY_FOOTNOTE,
                "Counts and times are sums over %zu ranks, and shares are of %s. Min, Mean and Max "
                "are a row's total time on one rank.",
                profile->per_rank.count, whole.text);
    }
    if (profile->overhead_ns > nbp_larger(profile->wall_ns, 0) / 20) {
        nbp_say(writer, NBP_SAY_FOOTNOTE,
                "Profiling itself cost about %s, which the rows and shares leave out.",
                nbp_as_time(profile->overhead_ns).text);
        say_how_far_off_times_may_be(writer, profile);
    }
}

static void say_how_good_times_are(nbp_writer *writer, const nbp_profile *profile) {
    bool has_counts = counts_calls(profile);
    bool has_times = !profile->lines.count || profile->functions.count;
    for (size_t at = 0; at < profile->lines.count; at++) {
        has_times |= profile->lines.items[at].figures.self_ns >= 0;
        has_counts |= profile->lines.items[at].hits >= 0;
    }
    bool was_sampled =
        has_times && !has_counts && profile->views & (NBP_VIEW_LINES | NBP_VIEW_FUNCTIONS);
    if (!was_sampled && !writer->shows_errors) {
        return;
    }
    if (profile->samples > 0) {
        nbp_say(writer, NBP_SAY_FOOTNOTE,
                "%s estimated from %s sample%s; ± is one standard error. %s",
                has_counts ? "Times with a ± are" : "Times are",
                nbp_as_count(profile->samples).text, nbp_plural(profile->samples),
                has_counts ? "Counts are exact." : "Hits and calls were not counted.");
    } else if (has_counts) {
        nbp_say(writer, NBP_SAY_FOOTNOTE,
                "Times with a ± are rough, because no sample fell in them. Counts are exact.");
    } else {
        nbp_say(writer, NBP_SAY_FOOTNOTE,
                "No sample fell in the code. Without %s, and with the GIL on, a run of any length "
                "is measured.",
                NBP_CODE("--sample"));
    }
}

static void say_what_is_missing(nbp_writer *writer, const nbp_profile *profile) {
    static const struct {
        nbp_view bit;
        const char *name, *how;
    } views[] = {
        [NBP_SHOW_LINES] = {NBP_VIEW_LINES, "Lines", "%%line_profile"},
        [NBP_SHOW_FUNCTIONS] = {NBP_VIEW_FUNCTIONS, "Functions", "%%profile"},
        [NBP_SHOW_LAYERS] = {NBP_VIEW_LAYERS, "Layers", "--layers"},
        [NBP_SHOW_SUMMARY] = {NBP_VIEW_LAYERS, "Layers", "--layers"},
    };
    nbp_report_view view = writer->request->view;
    if (view != NBP_SHOW_ALL && profile->views > 0 && !(profile->views & views[view].bit)) {
        nbp_say(writer, NBP_SAY_NOTE, "%s were not recorded: " NBP_CODE("%s") " records them.",
                views[view].name, views[view].how);
    }
}

void nbp_write_footnotes(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    say_what_is_missing(writer, profile);
    size_t shown = nbp_rows_that_fit(writer, profile->notes.count);
    for (size_t at = 0; at < shown; at++) {
        nbp_say(writer, NBP_SAY_NOTE, NBP_STRONG("Note:") " %s",
                nbp_show(profile->notes.items[at], NOTE_COLUMNS).text);
    }
    if (shown < profile->notes.count) {
        nbp_say(writer, NBP_SAY_NOTE, "%zu more are in the profile's " NBP_CODE("notes") ".",
                profile->notes.count - shown);
    }
    if (writer->request->view != NBP_SHOW_LAYERS && writer->request->view != NBP_SHOW_SUMMARY) {
        say_what_shares_are_of(writer, totals);
        say_how_good_times_are(writer, profile);
    }
}
