#include "tracer/memory/memory_rows.h"

#include "tracer/recording/thread.h"

enum {
    MB = 1000000,
    LEAST_UNEXPLAINED_BYTES = 32 * MB,
};

bool nbp_memory_figures_add(nbp_site_figures *figures, const nbp_holdings *holdings,
                            bool has_device) {
    nbp_site_figures_declare(figures, NBP_FIGURE_PEAK);
    nbp_site_figures_declare(figures, NBP_FIGURE_RETAINED);
    nbp_site_figures_declare(figures, NBP_FIGURE_ALLOCATED);
    nbp_site_figures_declare(figures, NBP_FIGURE_AT_PEAK);
    if (has_device || holdings->whole.peak_bytes[NBP_ON_DEVICE]) {
        nbp_site_figures_declare(figures, NBP_FIGURE_DEVICE_PEAK);
        nbp_site_figures_declare(figures, NBP_FIGURE_DEVICE_RETAINED);
    }
    bool ok = true;
    for (size_t at = 0; ok && at < holdings->sites.count; at++) {
        const nbp_site_holding *own = &holdings->sites.items[at];
        nbp_site site = own->site;
        ok = nbp_site_figures_add(figures, site, NBP_FIGURE_RETAINED,
                                  own->held_bytes[NBP_ON_HOST]) &&
             nbp_site_figures_add(figures, site, NBP_FIGURE_ALLOCATED, own->allocated_bytes) &&
             nbp_site_figures_add(figures, site, NBP_FIGURE_AT_PEAK,
                                  nbp_held_at_peak(holdings, own)) &&
             nbp_site_figures_add(figures, site, NBP_FIGURE_DEVICE_RETAINED,
                                  own->held_bytes[NBP_ON_DEVICE]);
    }
    for (size_t at = 0; ok && at < holdings->levels.count; at++) {
        const nbp_level *level = &holdings->levels.items[at];
        ok = nbp_site_figures_set_total(figures, level->row, NBP_FIGURE_PEAK,
                                        level->peak_bytes[NBP_ON_HOST]) &&
             nbp_site_figures_set_total(figures, level->row, NBP_FIGURE_DEVICE_PEAK,
                                        level->peak_bytes[NBP_ON_DEVICE]);
    }
    return ok;
}

/* Line n of the holdings becomes row n - 1. */
static bool add_lines(nbp_profile *profile, const nbp_holdings *holdings,
                      const nbp_chains *chains) {
    for (size_t at = 1; at < holdings->lines.count; at++) {
        const nbp_line_growth *growth = &holdings->lines.items[at];
        nbp_threads_lock();
        nbp_source_row line = nbp_chains_line(chains, growth->row.number);
        nbp_threads_unlock();
        nbp_memory_line_row *row = nbp_profile_add(profile, memory_lines);
        if (!row) {
            return false;
        }
        *row = (nbp_memory_line_row){.file = nbp_profile_keep(profile, line.file),
                                     .source = nbp_profile_keep(profile, line.text),
                                     .line = line.line,
                                     .cell = NBP_NONE,
                                     .retained_bytes = growth->held_bytes,
                                     .allocated_bytes = growth->allocated_bytes,
                                     .allocated_at_high_bytes = growth->allocated_at_high_bytes,
                                     .rises = growth->rises,
                                     .turns = growth->turns};
    }
    for (size_t at = 0; at < holdings->sites.count; at++) {
        const nbp_site_holding *site = &holdings->sites.items[at];
        if (site->line) {
            profile->memory_lines.items[site->line - 1].at_peak_bytes +=
                nbp_held_at_peak(holdings, site);
        }
    }
    return true;
}

static bool add_holders(nbp_profile *profile, size_t period, const nbp_holders *holders) {
    for (size_t at = 0; at < NBP_MOST_HOLDERS; at++) {
        if (holders->held_bytes[at] > profile->peak_bytes / 200) {
            nbp_memory_holder_row *row = nbp_profile_add(profile, memory_holders);
            if (!row) {
                return false;
            }
            *row = (nbp_memory_holder_row){(int64_t)period, (int64_t)holders->lines[at] - 1,
                                           holders->held_bytes[at]};
        }
    }
    return true;
}

static bool add_periods(nbp_profile *profile, const nbp_history *history) {
    for (size_t at = 0; at < history->count; at++) {
        const nbp_period *period = &history->periods[at];
        nbp_memory_period_row *row = nbp_profile_add(profile, memory_periods);
        if (!row) {
            return false;
        }
        row->start_ns = (int64_t)at * history->period_ns;
        row->high_bytes = period->high_bytes;
        row->resident_bytes = period->resident_bytes > 0 ? period->resident_bytes : NBP_NONE;
        row->line = period->line ? (int64_t)period->line - 1 : NBP_NONE;
        if (!add_holders(profile, at, &period->holders)) {
            return false;
        }
    }
    return true;
}

static void add_notes(nbp_profile *profile, const nbp_memory_ledger *ledger) {
    int64_t growth_bytes = nbp_minus(profile->resident_peak_bytes, profile->resident_start_bytes);
    int64_t unexplained_bytes = growth_bytes - profile->peak_bytes;
    if (unexplained_bytes > nbp_larger(LEAST_UNEXPLAINED_BYTES, growth_bytes / 5)) {
        nbp_profile_note(profile,
                         "Resident memory grew by %lld MB more than any line explains. That can be "
                         "imported code, mapped files, gaps in the heap or an unknown allocator.",
                         (long long)(unexplained_bytes / MB));
    }
    if (ledger->dropped_bytes) {
        nbp_profile_note(profile,
                         "There was no room to track more blocks, so %lld MB count as allocated "
                         "but not as held. Peaks and retained memory are too low.",
                         (long long)((ledger->dropped_bytes + MB - 1) / MB));
    }
    if (ledger->holdings.is_full) {
        nbp_profile_note(profile, "Too many different stacks allocated to keep them all, so some "
                                  "memory is in the totals and on no row.");
    }
}

bool nbp_memory_rows_fill(nbp_profile *profile, const nbp_memory_ledger *ledger,
                          const nbp_chains *chains, const nbp_resident_run *resident) {
    profile->peak_bytes = ledger->holdings.whole.peak_bytes[NBP_ON_HOST];
    profile->retained_bytes = ledger->holdings.whole.held_bytes[NBP_ON_HOST];
    profile->freed_bytes = ledger->freed_bytes;
    profile->resident_start_bytes = resident->start_bytes;
    profile->resident_peak_bytes = resident->peak_bytes;
    profile->resident_end_bytes = resident->latest_bytes;
    add_notes(profile, ledger);
    return add_lines(profile, &ledger->holdings, chains) && add_periods(profile, &ledger->history);
}
