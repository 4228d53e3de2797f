#include "tracer/device/device_figures.h"

bool nbp_device_figures_add(nbp_site_figures *figures, const nbp_device_totals *totals) {
    if (!totals->measured) {
        return true;
    }
    nbp_site_figures_declare(figures, NBP_FIGURE_DEVICE);
    nbp_site_figures_declare(figures, NBP_FIGURE_SELF_DEVICE);
    nbp_site_figures_declare(figures, NBP_FIGURE_WAIT);
    bool ok = true;
    for (size_t at = 0; ok && at < totals->work.count; at++) {
        const nbp_device_work *work = &totals->work.items[at];
        ok = nbp_site_figures_add(figures, work->site, NBP_FIGURE_DEVICE, work->device_ns) &&
             nbp_site_figures_add(figures, work->site, NBP_FIGURE_SELF_DEVICE, work->device_ns);
    }
    for (size_t at = 0; ok && at < totals->waits.count; at++) {
        const nbp_device_wait *wait = &totals->waits.items[at];
        ok = nbp_site_figures_add(figures, wait->site, NBP_FIGURE_WAIT, wait->wait_ns);
    }
    if (totals->has_idle_times) {
        nbp_site_figures_declare(figures, NBP_FIGURE_DEVICE_IDLE);
    }
    for (size_t at = 0; ok && at < totals->idle_times.count; at++) {
        const nbp_idle_time *time = &totals->idle_times.items[at];
        ok = nbp_site_figures_add(figures, time->site, NBP_FIGURE_DEVICE_IDLE, time->idle_ns);
    }
    return ok;
}
