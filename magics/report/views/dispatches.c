/* The calls that cuml.accel or cudf.pandas routed, and why some fell back to the CPU. */
#include "magics/report/views/listing.h"
#include "magics/report/views/parts.h"

enum {
    USUAL_CALLS = 20,
    MOST_REASONS = 4,
};

static int64_t routed_ns(const nbp_profile *profile, size_t at) {
    const nbp_dispatch_row *call = &profile->dispatches.items[at];
    return nbp_plus(call->accelerated_ns, call->fallback_ns);
}

static void add_call(nbp_sheet *sheet, const nbp_profile *profile, size_t at) {
    const nbp_dispatch_row *call = &profile->dispatches.items[at];
    nbp_row *row = nbp_sheet_add(sheet, NBP_ROW_NAME, call->name);
    row->values[NBP_COLUMN_GPU_CALLS] = call->accelerated_calls;
    row->values[NBP_COLUMN_GPU_TIME] = call->accelerated_ns;
    row->values[NBP_COLUMN_CPU_CALLS] = call->fallback_calls;
    row->values[NBP_COLUMN_CPU_TIME] = call->fallback_ns;
    nbp_sheet_add_details(sheet, call->reasons, MOST_REASONS, "fell back: ", "reason");
}

void nbp_write_dispatches(nbp_writer *writer, const nbp_totals *totals) {
    const nbp_profile *profile = totals->profile;
    nbp_listing listing = {
        profile->dispatches.count, USUAL_CALLS, "call", false, routed_ns, add_call};
    nbp_sheet sheet = {.title = "Routed calls, in host wall time", .label_title = "Call"};
    nbp_write_listing(writer, profile, &listing, &sheet);
    if (profile->line_dispatches.count && writer->request->view != NBP_SHOW_FUNCTIONS) {
        nbp_say(writer, NBP_SAY_FOOTNOTE,
                "On GPU is the share of a line's routed host wall time that was sent to the GPU.");
    }
}
