/* Which parts a profile's report has, and in what order. */
#include "magics/report/views/parts.h"

enum {
    LINES = 1 << NBP_SHOW_LINES,
    FUNCTIONS = 1 << NBP_SHOW_FUNCTIONS,
    LAYERS = 1 << NBP_SHOW_LAYERS | 1 << NBP_SHOW_SUMMARY,
    EVERY = LINES | FUNCTIONS | LAYERS,
};

static const struct {
    nbp_part *write;
    int views; /* the reports that have it */
    /* A report that has it too where those were not recorded. Stacked magics thus show it once. */
    int stand_in;
} parts[] = {
    {nbp_write_headline, EVERY, 0},
    {nbp_write_lines, LINES, 0},
    {nbp_write_layers, FUNCTIONS | LAYERS, LINES},
    {nbp_write_functions, FUNCTIONS, 0},
    {nbp_write_sampled_lines, FUNCTIONS, 0},
    {nbp_write_native_lines, LINES, FUNCTIONS},
    {nbp_write_hottest_path, FUNCTIONS, LINES},
    {nbp_write_flame_graph, FUNCTIONS, 0},
    {nbp_write_workers, LINES, FUNCTIONS},
    {nbp_write_memory, LINES, FUNCTIONS},
    {nbp_write_devices, LINES, FUNCTIONS},
    {nbp_write_dispatches, LINES, FUNCTIONS},
    {nbp_write_steps, FUNCTIONS, LINES},
    {nbp_write_ranks, FUNCTIONS, LINES},
    {nbp_write_timeline, FUNCTIONS, LINES},
    {nbp_write_footnotes, EVERY, 0},
    {nbp_write_outputs, 1 << NBP_SHOW_OUTPUTS, 0},
};

static void write_parts(nbp_writer *writer, const void *subject) {
    const nbp_totals *totals = subject;
    nbp_report_view view = writer->request->view;
    int asked = view == NBP_SHOW_ALL ? EVERY : 1 << view;
    int recorded = (totals->profile->lines.count ? LINES : 0) |
                   (totals->profile->functions.count ? FUNCTIONS : 0);
    for (size_t at = 0; at < NBP_COUNT(parts); at++) {
        if (asked & (parts[at].views | (recorded & parts[at].views ? 0 : parts[at].stand_in))) {
            parts[at].write(writer, totals);
        }
    }
}

void nbp_render_profile(const nbp_profile *profile, const nbp_report_request *request,
                        nbp_text *out) {
    nbp_totals totals = {0};
    if (nbp_total_up(&totals, profile)) {
        nbp_write_report(write_parts, &totals, request, out);
    } else {
        out->failed = true;
    }
    nbp_totals_free(&totals);
}
