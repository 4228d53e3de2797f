#include "magics/report/findings/remarks.h"

#include <inttypes.h>

#include "magics/report/format/locations.h"
#include "magics/report/writers/writer.h"

/* Each of these appends a clause where it holds. */
typedef void finding(nbp_text *clause, const nbp_totals *totals);

static void waited(nbp_text *clause, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    int64_t wait_ns = nbp_plus(totals->wait_ns, profile->device_tail_ns);
    if (!totals->has_device_work ||
        wait_ns <= nbp_plus(totals->whole_ns, profile->device_tail_ns) / 2) {
        return;
    }
    nbp_text_format(clause, "the host " NBP_STRONG("mostly waited for the device") " (%s%s)",
                    nbp_as_time(wait_ns).text,
                    profile->device_tail_ns > wait_ns / 2 ? ", chiefly after the end" : "");
    const nbp_device_op_row *top = NULL;
    for (size_t at = 0; at < profile->device_ops.count; at++) {
        const nbp_device_op_row *op = &profile->device_ops.items[at];
        top = !top || op->device_ns > top->device_ns ? op : top;
    }
    if (top) {
        nbp_shown location = nbp_location(nbp_home_file(profile), top->file, top->line);
        nbp_text_format(clause, ", which spent %s of its time on " NBP_CODE("%s") "%s%s",
                        nbp_as_share(top->device_ns, totals->device_ns).text,
                        nbp_quote(top->name).text, *location.text ? " from " : "", location.text);
    }
}

static void launched(nbp_text *clause, const nbp_totals *totals) {
    /* Work that is longer than this, or rarer, is not what keeps a host busy launching. */
    enum {
        MANY_LAUNCHES = 100,
        SHORT_WORK_NS = 50000,
    };
    if (totals->launches >= MANY_LAUNCHES && totals->device_ns / totals->launches < SHORT_WORK_NS &&
        totals->launching_ns > totals->whole_ns / 3 &&
        totals->launching_ns / 2 > totals->device_ns) {
        nbp_text_format(clause,
                        NBP_STRONG("launches dominate") ": %s of them gave the device only %s of "
                                                        "work each, so try fewer, larger ones",
                        nbp_as_count(totals->launches).text,
                        nbp_as_time(totals->device_ns / totals->launches).text);
    }
}

static void fell_back(nbp_text *clause, const nbp_totals *totals) {
    const nbp_dispatch_row *top = NULL;
    int64_t count = 0, fallback_ns = 0;
    for (size_t at = 0; at < totals->profile->dispatches.count; at++) {
        const nbp_dispatch_row *row = &totals->profile->dispatches.items[at];
        if (row->fallback_calls > 0) {
            top = !top || row->fallback_ns > top->fallback_ns ? row : top;
            fallback_ns = nbp_plus(fallback_ns, row->fallback_ns);
            count++;
        }
    }
    if (top) {
        nbp_text_format(clause, NBP_CODE("%s"), nbp_quote(top->name).text);
        if (count > 1) {
            nbp_text_format(clause, " and %" PRId64 " more", count - 1);
        }
        nbp_text_format(clause, " " NBP_STRONG("fell back to the CPU") " for %s",
                        nbp_as_time(fallback_ns).text);
    }
}

static void awaited(nbp_text *clause, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    const nbp_line_row *top = NULL;
    int64_t self_ns = 0;
    for (size_t at = 0; at < profile->lines.count; at++) {
        const nbp_line_row *row = &profile->lines.items[at];
        top = !top || row->figures.await_ns > top->figures.await_ns ? row : top;
        self_ns = nbp_plus(self_ns, row->figures.self_ns);
    }
    if (top && top->figures.await_ns > totals->whole_ns / 4 && self_ns < totals->whole_ns / 2) {
        nbp_text_format(clause,
                        "it was " NBP_STRONG("mostly suspended in await") ", longest on %s (%s)",
                        nbp_location(nbp_home_file(profile), top->file, top->line).text,
                        nbp_as_time(top->figures.await_ns).text);
    }
}

/* Functions have no time in await of their own, so without lines only the gap shows it. */
static void idled(nbp_text *clause, const nbp_totals *totals) {
    enum {
        LONG_GAP_NS = 20000000 /* IPython's own work between statements is less */
    };
    const nbp_profile *profile = totals->profile;
    int64_t self_ns = 0;
    for (size_t at = 0; at < profile->functions.count; at++) {
        self_ns = nbp_plus(self_ns, profile->functions.items[at].figures.self_ns);
    }
    int64_t gap_ns = totals->run_ns - self_ns;
    if (profile->functions.count && !profile->lines.count && gap_ns > self_ns &&
        gap_ns > LONG_GAP_NS) {
        nbp_text_format(
            clause,
            "for %s " NBP_STRONG("none of its functions ran") ", as in an await; " NBP_CODE(
                "%%%%line_profile") " shows where it waited",
            nbp_as_time(gap_ns).text);
    }
}

static void straggled(nbp_text *clause, const nbp_totals *totals) {
    const nbp_profile *slowest = NULL;
    size_t count = totals->profile->per_rank.count;
    int64_t sum_ns = 0;
    for (size_t at = 0; at < count; at++) {
        const nbp_profile *rank = totals->profile->per_rank.items[at];
        slowest = !slowest || rank->wall_ns > slowest->wall_ns ? rank : slowest;
        sum_ns = nbp_plus(sum_ns, rank->wall_ns);
    }
    if (slowest && count > 1) {
        nbp_text_format(clause,
                        "the slowest of %zu ranks was " NBP_STRONG(
                            "rank %" PRId64) ", at %s against a mean of %s",
                        count, slowest->rank, nbp_as_time(slowest->wall_ns).text,
                        nbp_as_time(sum_ns / (int64_t)count).text);
    }
}

bool nbp_add_remarks(nbp_text *sentences, const nbp_totals *totals) {
    static finding *const findings[] = {straggled, waited, launched, fell_back, awaited, idled};
    bool is_first = true;
    for (size_t at = 0; at < NBP_COUNT(findings); at++) {
        nbp_text clause = {0};
        findings[at](&clause, totals);
        if (clause.size_bytes) {
            char *letter = clause.bytes + (*clause.bytes == NBP_MARK_STRONG);
            if (is_first && *letter >= 'a' && *letter <= 'z') {
                *letter += 'A' - 'a';
            }
            nbp_text_format(sentences, "%s%s", is_first ? " " : "; ", clause.bytes);
            is_first = false;
        }
        sentences->failed |= clause.failed;
        nbp_text_free(&clause);
    }
    nbp_text_add(sentences, is_first ? "" : ".");
    return !is_first;
}
