#include "magics/report/findings/wording.h"

#include "magics/report/findings/device_costs.h"
#include "magics/report/format/locations.h"
#include "magics/report/writers/writer.h"

static nbp_shown location_of(const nbp_profile *profile, const nbp_line_costs *line) {
    return nbp_cell_location(nbp_home_file(profile), line->file, line->cell, line->line);
}

/* The line of the profiled cell that led to the finding, or NULL. */
static const nbp_line_costs *entry_of(const nbp_evidence *evidence) {
    const nbp_frame_row *root = evidence->frame;
    while (root && root->parent != NBP_NONE) {
        root = nbp_frame_at(evidence->profile, root->parent);
    }
    if (root) {
        return nbp_line_of(evidence->costs, root);
    }
    /* A launch is often too quick for any sample. Its caller has its work, but launched none. */
    const char *home = nbp_home_file(evidence->profile);
    const nbp_line_costs *entry = NULL;
    int64_t most_ns = evidence->line->device_ns / 2;
    for (size_t at = 0;
         most_ns > 0 && evidence->line->file != home && at < evidence->costs->lines.count; at++) {
        const nbp_line_costs *line = &evidence->costs->lines.items[at];
        int64_t below_ns = line->row ? nbp_minus(line->row->figures.device_ns, line->device_ns) : 0;
        if (line->file == home && below_ns > most_ns) {
            entry = line;
            most_ns = below_ns;
        }
    }
    return entry;
}

static void add_line(nbp_text *text, const nbp_evidence *evidence) {
    const nbp_line_costs *line = evidence->line;
    nbp_text_format(text, NBP_STRONG("%s"), location_of(evidence->profile, line).text);
    if (*nbp_quote(line->source).text) {
        nbp_text_format(text, ", " NBP_CODE("%s"), nbp_quote(line->source).text);
    }
    if (evidence->cause == NBP_FOUND_UNKNOWN && line->row && line->row->hits > 1) {
        nbp_text_format(text, ", which ran %s times", nbp_as_count(line->row->hits).text);
    }
    const nbp_line_costs *entry = entry_of(evidence);
    if (entry && entry != line) {
        nbp_text_format(text, ", reached through %s", location_of(evidence->profile, entry).text);
        /* After "In[3], line 5", a bare "line 2" would read as another line of In[3]. */
        bool is_other_cell = line->cell >= 0 && line->file != entry->file;
        nbp_text_add(text, is_other_cell && entry->file == nbp_home_file(evidence->profile)
                               ? " of this cell"
                               : "");
    }
}

static void add_function(nbp_text *text, const nbp_evidence *evidence) {
    const nbp_function_row *row = &evidence->profile->functions.items[evidence->line->function];
    nbp_text_format(text, NBP_STRONG(NBP_CODE("%s")), nbp_short_name(row->name).text);
    if (evidence->cause == NBP_FOUND_UNKNOWN &&
        evidence->ns - row->figures.self_ns > evidence->ns / 10) {
        nbp_text_add(text, " and the library code under it");
    }
    if (row->calls > 1) {
        nbp_text_format(text, ", in %s calls", nbp_as_count(row->calls).text);
    }
}

static void add_device_facts(nbp_text *text, const nbp_evidence *evidence) {
    const nbp_costs *costs = evidence->costs;
    const nbp_line_costs *waiter = &costs->lines.items[costs->waiter];
    if (evidence->profile->device_tail_ns > evidence->ns / 2) {
        nbp_text_add(text, " The wait came chiefly after the last statement.");
    } else if (waiter->file && waiter != evidence->line) {
        nbp_text_format(text, " The longest wait was on %s.",
                        location_of(evidence->profile, waiter).text);
    }
    const nbp_device_op_row *top = nbp_top_device_op(evidence->profile);
    if (top) {
        nbp_text_format(text, " The device spent %s of its time on " NBP_CODE("%s") ".",
                        nbp_as_share(top->device_ns, costs->device_ns).text,
                        nbp_quote(top->name).text);
    }
}

/* What else was measured, for the causes that have more to say. */
static void add_facts(nbp_text *text, const nbp_evidence *evidence) {
    const nbp_costs *costs = evidence->costs;
    if (evidence->cause == NBP_FOUND_DEVICE) {
        add_device_facts(text, evidence);
    } else if (evidence->cause == NBP_FOUND_WORKERS && costs->worker_waits.count) {
        nbp_describe_line_wait(
            text, nbp_line_wait_of(&costs->worker_waits, evidence->profile, evidence->frame));
    } else if (evidence->cause == NBP_FOUND_LAUNCHES && costs->launches > 0) {
        nbp_text_format(text, " The run's %s launches gave the device only %s of work each.",
                        nbp_as_count(costs->launches).text,
                        nbp_as_time(costs->device_ns / costs->launches).text);
    } else if (evidence->cause == NBP_FOUND_FALLBACK) {
        const nbp_dispatch_row *call = nbp_fallback_in(evidence->profile, evidence->line->source);
        if (call) {
            nbp_text_format(text, " " NBP_CODE("%s") " did not run on the GPU",
                            nbp_quote(call->name).text);
            if (call->reasons && *call->reasons) {
                char reason[NBP_EXPRESSION_BYTES] = {0};
                memcpy(reason, call->reasons,
                       nbp_fewer(strcspn(call->reasons, "\n"), sizeof reason - 1));
                nbp_text_format(text, " (%s)", nbp_show(reason, sizeof reason / 2).text);
            }
            nbp_text_add(text, ".");
        }
    }
}

void nbp_word_finding(nbp_text *text, const nbp_evidence *evidence, int64_t whole_ns,
                      bool is_sequel) {
    const nbp_finding_cause *cause = &nbp_finding_causes[evidence->cause];
    nbp_text_format(text, NBP_STRONG("%s") " went to ", nbp_as_share(evidence->ns, whole_ns).text);
    if (cause->activity) {
        nbp_text_format(text, NBP_STRONG("%s"), cause->activity);
    }
    bool names_call = cause->to_call && *evidence->outer.call && !evidence->outer.is_whole_line;
    nbp_shown call = nbp_quote(evidence->outer.call);
    if (names_call && evidence->is_mixed) {
        nbp_text_format(text, " (%s in " NBP_CODE("%s") ")",
                        nbp_as_share(evidence->outer_ns, whole_ns).text, call.text);
    } else if (names_call) {
        nbp_text_format(text, "%s" NBP_CODE("%s"), cause->to_call, call.text);
    }
    if (evidence->line->file && is_sequel) {
        nbp_text_format(text, "%sthe same line", cause->to_line);
    } else if (evidence->line->file) {
        nbp_text_add(text, cause->to_line);
        add_line(text, evidence);
    } else if (evidence->line->function != NBP_NONE) {
        nbp_text_add(text, cause->to_line);
        add_function(text, evidence);
    } else if (evidence->cause == NBP_FOUND_OUTPUT) {
        nbp_text_add(text, ", such as figures, after the last statement");
    } else if (evidence->cause != NBP_FOUND_DEVICE) {
        nbp_text_add(text, cause->activity ? ", outside your code"
                                           : "time outside your code, as in an await");
    }
    nbp_text_add(text, ".");
    add_facts(text, evidence);
}
