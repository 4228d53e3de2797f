/* The time of a cell's outputs, as a sentence to follow a report that was printed before them. */
#include "magics/report/views/parts.h"

void nbp_write_outputs(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    int64_t result_ns = totals->elapsed.result_ns, figures_ns = totals->elapsed.figures_ns;
    nbp_say(writer, NBP_SAY_LEAD, "%s took a further " NBP_STRONG("%s") ", for %s in all.",
            result_ns < figures_ns / 10   ? "Drawing figures"
            : figures_ns < result_ns / 10 ? "Showing the result"
                                          : "Showing the result and drawing figures",
            nbp_as_time(profile->output_ns).text,
            nbp_as_time(nbp_plus(profile->wall_ns, profile->output_ns)).text);
    for (size_t at = 0; at < totals->findings.list.count; at++) {
        const nbp_finding *finding = &totals->findings.list.items[at];
        if (finding->advice && nbp_slice_named(finding->cause) == NBP_SLICE_OUTPUT) {
            nbp_say(writer, NBP_SAY_FACT, NBP_STRONG("Advice:") " %s", finding->advice);
        }
    }
}
