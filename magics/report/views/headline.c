/* The opening: how long the run took, and its findings. It is the same in every view. */
#include <inttypes.h>
#include <string.h>

#include "magics/report/findings/findings.h"
#include "magics/report/format/locations.h"
#include "magics/report/format/units.h"
#include "magics/report/views/parts.h"
#include "tracer/profile/line_index.h"

static void add_total(nbp_text *sentence, const nbp_profile *profile, int64_t whole_ns,
                      bool is_running) {
    int64_t output_ns = nbp_notable_output_ns(profile);
    nbp_text_format(sentence, "%s " NBP_STRONG("%s"), is_running ? "Running for" : "Took",
                    nbp_as_time(nbp_plus(profile->wall_ns, output_ns)).text);
    nbp_text_add(sentence, profile->per_rank.count > 1 ? " over all ranks" : "");
    if (output_ns > whole_ns / 20) {
        nbp_text_format(sentence, ", with %s for its output", nbp_as_time(output_ns).text);
    }
    if (profile->device_tail_ns > whole_ns / 20) {
        nbp_text_format(sentence, ", and the device needed %s more",
                        nbp_as_time(profile->device_tail_ns).text);
    }
}

static bool is_advice_new(const nbp_findings *findings, size_t index) {
    for (size_t at = 0; at < index; at++) {
        if (findings->list.items[at].advice == findings->list.items[index].advice) {
            return false;
        }
    }
    return findings->list.items[index].advice != NULL;
}

static bool are_on_one_line(const nbp_finding *one, const nbp_finding *other) {
    return one->file && one->file == other->file && one->line == other->line;
}

static nbp_shown location_of(const nbp_profile *profile, const nbp_finding *finding) {
    return nbp_cell_location(nbp_home_file(profile), finding->file, finding->cell, finding->line);
}

/* The table gives a line one share for all its causes. Where that differs, the opening says so. */
static void add_lines_share(nbp_text *sentence, const nbp_profile *profile,
                            const nbp_findings *findings, size_t index, size_t shown) {
    const nbp_finding *list = findings->list.items, *finding = &list[index];
    for (size_t at = 0; at < shown; at++) {
        if (at != index && are_on_one_line(&list[at], finding)) {
            return;
        }
    }
    nbp_formatted share = nbp_as_share(finding->line_ns, findings->whole_ns);
    if (finding->line_ns > finding->ns &&
        strcmp(share.text, nbp_as_share(finding->ns, findings->whole_ns).text) != 0) {
        nbp_text_format(sentence, " With its other causes, %s took %s.",
                        location_of(profile, finding).text, share.text);
    }
}

/* A wait for a core counts as computing, and would otherwise pass for slow code. */
static void say_if_starved(nbp_writer *writer, const nbp_profile *profile,
                           const nbp_finding *finding) {
    enum {
        LEAST_NS = 100000000
    };
    const nbp_line_row *row = nbp_find_line(profile, finding->file, finding->line);
    int64_t queued_ns = row ? nbp_slices_of(&row->figures).ns[NBP_SLICE_NO_CORE] : 0;
    if (queued_ns > LEAST_NS && queued_ns > row->figures.self_ns / 2) {
        nbp_say(writer, NBP_SAY_FACT,
                "The cores were busy: %s spent %s of its time waiting for a free one.",
                location_of(profile, finding).text,
                nbp_as_share(queued_ns, row->figures.self_ns).text);
    }
}

static void say_findings(nbp_writer *writer, const nbp_profile *profile,
                         const nbp_findings *findings) {
    enum {
        MOST_SHOWN = 3
    };
    const nbp_finding *list = findings->list.items;
    size_t shown = findings->list.count > 0;
    while (shown < nbp_fewer(findings->list.count, MOST_SHOWN) &&
           list[shown].ns >= findings->whole_ns / 10) {
        shown++;
    }
    nbp_text lead = {0};
    add_total(&lead, profile, findings->whole_ns, writer->request->is_running);
    nbp_text_format(&lead, "%s%s", shown ? "; " : ".", shown ? list[0].text : "");
    if (shown) {
        add_lines_share(&lead, profile, findings, 0, shown);
    }
    nbp_say_text(writer, NBP_SAY_LEAD, &lead);
    if (shown) {
        say_if_starved(writer, profile, &list[0]);
    }
    for (size_t at = 0; at < shown; at++) {
        if (at > 0) {
            nbp_text fact = {0};
            nbp_text_format(&fact, "Another %s",
                            are_on_one_line(&list[at - 1], &list[at]) ? list[at].sequel
                                                                      : list[at].text);
            add_lines_share(&fact, profile, findings, at, shown);
            nbp_say_text(writer, NBP_SAY_FACT, &fact);
        }
        if (is_advice_new(findings, at)) {
            nbp_say(writer, NBP_SAY_FACT, NBP_STRONG("Advice:") " %s", list[at].advice);
        }
    }
}

static void say_memory_findings(nbp_writer *writer, const nbp_findings *findings) {
    for (size_t at = 0; at < findings->of_memory.count; at++) {
        const nbp_finding *finding = &findings->of_memory.items[at];
        nbp_say(writer, NBP_SAY_FACT, "%s", finding->text);
        if (finding->advice) {
            nbp_say(writer, NBP_SAY_FACT, NBP_STRONG("Advice:") " %s", finding->advice);
        }
    }
}

/* Regions, such as a data loader's, are no layers, but may hold some. */
static bool is_outermost_layer(const nbp_profile *profile, const nbp_layer_row *layer) {
    int64_t above = layer->parent;
    while (above != NBP_NONE && nbp_is_region(&profile->layers.items[above])) {
        above = profile->layers.items[above].parent;
    }
    return above == NBP_NONE && !nbp_is_region(layer) &&
           strcmp(layer->name, "(outside any module)") != 0;
}

static void say_layers_share(nbp_writer *writer, const nbp_profile *profile, int64_t whole_ns) {
    int64_t host_ns = 0, device_ns = 0;
    for (size_t at = 0; at < profile->layers.count; at++) {
        const nbp_layer_row *layer = &profile->layers.items[at];
        if (is_outermost_layer(profile, layer)) {
            host_ns = nbp_plus(host_ns, nbp_plus(layer->host_ns, layer->backward_host_ns));
            device_ns = nbp_plus(device_ns, nbp_plus(layer->device_ns, layer->backward_device_ns));
        }
    }
    if (host_ns > 0) {
        nbp_text sentence = {0};
        nbp_text_format(&sentence, "The layers took " NBP_STRONG("%s") " of the run (%s)",
                        nbp_as_share(host_ns, nbp_larger(whole_ns, host_ns)).text,
                        nbp_as_time(host_ns).text);
        if (device_ns > 0) {
            nbp_text_format(&sentence, " on the host, and %s on the device",
                            nbp_as_time(device_ns).text);
        }
        nbp_text_add(&sentence, ".");
        nbp_say_text(writer, NBP_SAY_FACT, &sentence);
    }
}

static void say_slowest_rank(nbp_writer *writer, const nbp_profile *profile) {
    const nbp_profile *slowest = NULL;
    size_t count = profile->per_rank.count;
    int64_t sum_ns = 0;
    for (size_t at = 0; at < count; at++) {
        const nbp_profile *rank = profile->per_rank.items[at];
        slowest = !slowest || rank->wall_ns > slowest->wall_ns ? rank : slowest;
        sum_ns = nbp_plus(sum_ns, rank->wall_ns);
    }
    if (slowest && count > 1) {
        nbp_say(writer, NBP_SAY_FACT,
                "The slowest of %zu ranks was " NBP_STRONG(
                    "rank %" PRId64) ", at %s against a mean of %s.",
                count, slowest->rank, nbp_as_time(slowest->wall_ns).text,
                nbp_as_time(sum_ns / (int64_t)count).text);
    }
}

void nbp_write_headline(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    if (profile->wall_ns <= 0) {
        static const char nothing[] = "Nothing was recorded";
        if (!profile->notes.count || !strstr(profile->notes.items[0], nothing)) {
            nbp_say(writer, NBP_SAY_LEAD, "%s.", nothing);
        }
        return;
    }
    say_findings(writer, profile, &totals->findings);
    say_memory_findings(writer, &totals->findings);
    say_slowest_rank(writer, profile);
    say_layers_share(writer, profile, totals->findings.whole_ns);
}
