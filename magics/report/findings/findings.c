#include "magics/report/findings/findings.h"

#include <stdlib.h>

#include "magics/report/findings/advice.h"
#include "magics/report/findings/device_costs.h"
#include "magics/report/findings/function_costs.h"
#include "magics/report/findings/memory.h"
#include "magics/report/findings/wording.h"

typedef struct {
    const nbp_line_costs *line;
    nbp_found cause;
    int64_t ns;
} candidate;

typedef NBP_ARRAY(candidate) candidates;

/* A line of the workers comes before the line that waits for them, unless it took far less. */
static int64_t weight_of(const nbp_profile *profile, const nbp_cost *cost) {
    enum {
        WORKER_WEIGHT = 10
    };
    const nbp_frame_row *frame = cost->moment ? nbp_frame_at(profile, cost->moment->frame) : NULL;
    return frame && frame->in_worker > 0 ? cost->ns : cost->ns / WORKER_WEIGHT + (cost->ns > 0);
}

static void pool(nbp_costs *costs, nbp_found cause) {
    nbp_cost *top = &costs->lines.items[0].by_cause[cause], sum = *top;
    int64_t top_ns = 0; /* any line is better than none */
    top->ns = 0;
    for (size_t at = 1; at < costs->lines.count; at++) {
        nbp_cost *cost = &costs->lines.items[at].by_cause[cause];
        int64_t ns = weight_of(costs->profile, cost);
        if (ns > top_ns) {
            top = cost;
            top_ns = ns;
        }
        sum.ns = nbp_plus(sum.ns, cost->ns);
        sum.samples = nbp_plus(sum.samples, cost->samples);
        sum.is_timed |= cost->is_timed;
        cost->ns = 0;
    }
    sum.moment = top->moment;
    *top = sum;
}

/* Whether the cause's time stays on the line that spent it, so that the line's row has it too. */
static bool is_part_of_row(nbp_found cause) {
    return !nbp_finding_causes[cause].is_pooled && cause != NBP_FOUND_OUTPUT;
}

static int64_t row_ns(const nbp_line_costs *line) {
    int64_t sum_ns = 0;
    for (nbp_found cause = 0; cause < NBP_FOUND_COUNT; cause++) {
        sum_ns = nbp_plus(sum_ns, cause == NBP_FOUND_OUTPUT ? 0 : line->by_cause[cause].ns);
    }
    return sum_ns;
}

/* The traced line whose row includes it. Where no line was traced, the outermost of its stack. */
static nbp_line_costs *covering_line(const nbp_costs *costs, const nbp_line_costs *line) {
    if (line->traced || line->frame == NBP_NONE) {
        return &costs->lines.items[line->traced];
    }
    int64_t frame = line->frame;
    while (costs->profile->frames.items[frame].parent >= 0) {
        frame = costs->profile->frames.items[frame].parent;
    }
    return &costs->lines.items[costs->line_of_frame.items[frame]];
}

static bool is_sampled(nbp_found cause) {
    return cause != NBP_FOUND_OUTPUT && cause != NBP_FOUND_DEVICE && cause != NBP_FOUND_FALLBACK;
}

/* A sleep of a second has a sample or two of computing. Those go to the line's main cause, so that
 * the finding has the share of the line's row. */
static void absorb_traces(nbp_line_costs *line) {
    enum {
        TRACE_PERCENT = 3
    };
    int64_t all_ns = 0;
    nbp_cost *top = &line->by_cause[NBP_FOUND_CPU];
    for (nbp_found cause = 0; cause < NBP_FOUND_COUNT; cause++) {
        if (is_sampled(cause)) {
            all_ns = nbp_plus(all_ns, line->by_cause[cause].ns);
            top = line->by_cause[cause].ns > top->ns ? &line->by_cause[cause] : top;
        }
    }
    if (all_ns - top->ns <= all_ns / 100 * TRACE_PERCENT) {
        for (nbp_found cause = 0; cause < NBP_FOUND_COUNT; cause++) {
            line->by_cause[cause].ns = is_sampled(cause) ? 0 : line->by_cause[cause].ns;
        }
        top->ns = all_ns;
    }
}

static bool is_noise(const nbp_line_costs *line, nbp_found cause, int64_t whole_ns) {
    enum {
        LEAST_NS = 1000000,
        LEAST_MAJOR_NS = 100000,
        /* IPython's own work, between statements or on showing a small result, takes less. */
        LEAST_OUTSIDE_NS = 10000000,
    };
    const nbp_cost *cost = &line->by_cause[cause];
    bool is_outside = cause == NBP_FOUND_OUTPUT || (!line->file && line->function == NBP_NONE);
    int64_t least_ns = is_outside                ? LEAST_OUTSIDE_NS
                       : cost->ns < whole_ns / 3 ? LEAST_NS
                                                 : LEAST_MAJOR_NS;
    return cost->ns < least_ns || cost->ns <= whole_ns / 100 ||
           (!cost->is_timed && cost->samples < NBP_FEWEST_SAMPLES);
}

static int most_costly_first(const void *left, const void *right) {
    const candidate *one = left, *other = right;
    if (one->ns != other->ns) {
        return one->ns > other->ns ? -1 : 1;
    }
    return one->line != other->line ? (one->line < other->line ? -1 : 1)
                                    : (int)one->cause - (int)other->cause;
}

static bool rank(nbp_costs *costs, int64_t whole_ns, candidates *ranked) {
    for (size_t at = 0; at < costs->lines.count; at++) {
        nbp_line_costs *line = &costs->lines.items[at], *above = covering_line(costs, line);
        absorb_traces(line);
        line->row_ns = row_ns(line);
        above->below_ns = nbp_plus(above->below_ns, above != line ? line->row_ns : 0);
    }
    for (nbp_found cause = 0; cause < NBP_FOUND_COUNT; cause++) {
        if (nbp_finding_causes[cause].is_pooled) {
            pool(costs, cause);
        }
    }
    for (size_t at = 0; at < costs->lines.count; at++) {
        const nbp_line_costs *line = &costs->lines.items[at];
        for (nbp_found cause = 0; cause < NBP_FOUND_COUNT; cause++) {
            if (!is_noise(line, cause, whole_ns)) {
                candidate *added = nbp_array_push(ranked);
                if (!added) {
                    return false;
                }
                *added = (candidate){line, cause, line->by_cause[cause].ns};
            }
        }
    }
    if (ranked->count) {
        qsort(ranked->items, ranked->count, sizeof *ranked->items, most_costly_first);
    }
    return true;
}

static const char *keep_wording(nbp_findings *findings, const nbp_evidence *evidence,
                                bool is_sequel) {
    nbp_text text = {0};
    nbp_word_finding(&text, evidence, findings->whole_ns, is_sequel);
    const char *kept = text.failed ? NULL : nbp_names_keep(&findings->sentences, text.bytes);
    nbp_text_free(&text);
    return kept;
}

static bool add_finding(nbp_findings *findings, const nbp_costs *costs, const candidate *found) {
    nbp_finding *finding = nbp_array_push(&findings->list);
    if (!finding) {
        return false;
    }
    const nbp_line_costs *line = found->line;
    nbp_evidence evidence = nbp_evidence_for(costs, line, found->cause, found->ns);
    nbp_found named = found->cause == NBP_FOUND_DISPLAY ? NBP_FOUND_OUTPUT : found->cause;
    /* If the line has other causes, the opening gives its share in all, as the table does. */
    int64_t below_ns = line->row_ns > found->ns ? line->below_ns : 0;
    *finding = (nbp_finding){
        .cause = nbp_finding_causes[named].name,
        .file = line->file,
        .source = line->source,
        .cell = line->cell,
        .line = line->line,
        .frame = evidence.frame ? evidence.frame - costs->profile->frames.items : NBP_NONE,
        .is_mixed = evidence.is_mixed,
        .function = line->function,
        .ns = found->ns,
        .line_ns = line->file && is_part_of_row(found->cause) ? nbp_plus(line->row_ns, below_ns)
                                                              : NBP_NONE,
        .advice = nbp_advice_for(&evidence),
    };
    finding->text = keep_wording(findings, &evidence, false);
    finding->sequel = keep_wording(findings, &evidence, true);
    return finding->text && finding->sequel;
}

bool nbp_findings_build(nbp_findings *findings, const nbp_profile *profile) {
    nbp_costs costs = {0};
    nbp_costs_build(&costs, profile);
    if (!costs.failed && !costs.is_divided) {
        nbp_add_function_costs(&costs);
    }
    if (!costs.failed) {
        nbp_add_device_costs(&costs);
    }
    findings->whole_ns =
        nbp_plus(nbp_plus(costs.run_ns, nbp_notable_output_ns(profile)), profile->device_tail_ns);
    findings->follows_lines = costs.follows_lines;
    candidates ranked = {0};
    bool ok = !costs.failed && rank(&costs, findings->whole_ns, &ranked);
    /* The largest part is worth knowing even where the time is spread thin. */
    for (size_t at = 0;
         ok && at < ranked.count && (at == 0 || ranked.items[at].ns >= findings->whole_ns / 20);
         at++) {
        ok = add_finding(findings, &costs, &ranked.items[at]);
    }
    nbp_array_free(&ranked);
    nbp_costs_free(&costs);
    return ok && nbp_add_memory_findings(findings, profile);
}

void nbp_findings_free(nbp_findings *findings) {
    nbp_array_free(&findings->list);
    nbp_array_free(&findings->of_memory);
    nbp_names_free(&findings->sentences);
}
