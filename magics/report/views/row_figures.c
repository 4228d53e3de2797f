#include "magics/report/views/row_figures.h"

#include "magics/report/format/locations.h"

void nbp_fill_figures(nbp_row *row, const nbp_totals *totals, const nbp_figures *figures) {
    for (nbp_figure_id id = 0; id < NBP_FIGURE_COUNT; id++) {
        if (nbp_column_of(id) != NBP_COLUMN_COUNT) {
            row->values[nbp_column_of(id)] = figures->of[id];
        }
    }
    if (figures->self_ns <= 0) {
        row->values[NBP_COLUMN_ERROR] = NBP_NONE;
    }
    if (figures->worker_ns <= totals->whole_ns / 200) {
        row->values[NBP_COLUMN_WORKER] = NBP_NONE;
    }
    if (!totals->has_device_work) {
        row->values[NBP_COLUMN_WAIT] = row->values[NBP_COLUMN_DEVICE] = NBP_NONE;
    }
    row->values[NBP_COLUMN_DEVICE_BAR] = row->values[NBP_COLUMN_DEVICE];
    int64_t host_ns =
        nbp_larger(nbp_larger(figures->self_ns, figures->total_ns), figures->await_ns);
    if (figures->self_device_ns > totals->whole_ns / 4) {
        row->tone = NBP_TONE_HOT;
    } else if (nbp_larger(nbp_larger(host_ns, figures->worker_ns), figures->device_ns) <
                   totals->whole_ns / 100 &&
               !nbp_holds_notable_memory(totals->profile, figures)) {
        row->tone = NBP_TONE_COLD;
    }
}

void nbp_fill_spread(nbp_row *row, const nbp_spread *ranks) {
    row->values[NBP_COLUMN_MIN] = ranks->min_ns;
    row->values[NBP_COLUMN_MEAN] = ranks->mean_ns;
    row->values[NBP_COLUMN_MAX] = ranks->max_ns;
}

void nbp_fill_share(nbp_row *row, const nbp_sheet *sheet, int64_t ns, const nbp_slices *slices) {
    row->values[NBP_COLUMN_SHARE] = row->values[NBP_COLUMN_BAR] = ns;
    row->slices = *slices;
    row->values[NBP_COLUMN_WHY] =
        nbp_slices_sum(slices) > sheet->whole_ns / 50 && *nbp_slices_in_words(*slices).text;
    if (ns > sheet->whole_ns / 4) {
        row->tone = NBP_TONE_HOT;
    }
}

void nbp_say_shares_are_summed(nbp_writer *writer, int64_t whole_ns) {
    nbp_say(writer, NBP_SAY_FOOTNOTE,
            "Threads ran side by side. Shares are of %s, the time summed over threads.",
            nbp_as_time(whole_ns).text);
}

static void add_output(nbp_sheet *sheet, const char *label, int64_t ns, nbp_column_id column) {
    if (ns > sheet->whole_ns / 200) {
        nbp_row *row = nbp_sheet_add(sheet, NBP_ROW_NAME, label);
        row->values[column] = ns;
        nbp_fill_share(row, sheet, ns, &(nbp_slices){.ns[NBP_SLICE_OUTPUT] = ns});
    }
}

void nbp_add_output_rows(nbp_sheet *sheet, const nbp_totals *totals, nbp_column_id column) {
    const nbp_elapsed *elapsed = &totals->elapsed;
    bool is_notebook = nbp_is_notebook(totals->profile);
    if (nbp_larger(elapsed->result_ns, elapsed->figures_ns) > sheet->whole_ns / 200) {
        nbp_sheet_add(sheet, NBP_ROW_HEADING,
                      is_notebook ? "Outputs of all cells" : "After the last statement");
    }
    add_output(sheet, is_notebook ? "showing results" : "showing the result", elapsed->result_ns,
               column);
    add_output(sheet, "drawing figures", elapsed->figures_ns, column);
}
