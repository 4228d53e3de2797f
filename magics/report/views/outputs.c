/* The time of a cell's outputs, as a sentence to follow a report that was printed before them. */
#include "magics/report/views/parts.h"

void nbp_write_outputs(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    int64_t figures_ns = 0;
    for (size_t at = 0; at < profile->moments.count; at++) {
        const nbp_moment_row *moment = &profile->moments.items[at];
        if (moment->frame < 0 && moment->cause && strcmp(moment->cause, "output") == 0) {
            figures_ns = nbp_plus(figures_ns, moment->ns);
        }
    }
    int64_t result_ns = nbp_minus(profile->output_ns, figures_ns);
    nbp_say(writer, NBP_SAY_LEAD, "%s took a further " NBP_STRONG("%s") ", for %s in all.",
            result_ns < figures_ns / 10   ? "Drawing figures"
            : figures_ns < result_ns / 10 ? "Showing the result"
                                          : "Showing the result and drawing figures",
            nbp_as_time(profile->output_ns).text,
            nbp_as_time(nbp_plus(profile->wall_ns, profile->output_ns)).text);
}
