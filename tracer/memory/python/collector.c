/* --memory as a collector. */
#include "tracer/recording/python/collector.h"

#include "tracer/cpython/frames.h"
#include "tracer/linux/mappings.h"
#include "tracer/memory/memory_rows.h"
#include "tracer/memory/python/objects.h"
#include "tracer/memory/redirects.h"
#include "tracer/memory/reserve.h"
#include "tracer/memory/tracker.h"
#include "tracer/recording/clock.h"
#include "tracer/recording/python/sites.h"

typedef struct {
    nbp_recording *recording;
    pid_t process;
    nbp_memory_ledger ledger;
    nbp_resident_run resident; /* under the tracker's lock, while that is open */

    /* What `gather` copied, for `publish`. */
    nbp_memory_ledger copy;
    nbp_resident_run resident_copy;
    nbp_arena copies;
} collector;

static nbp_collector_need need(const nbp_recording_settings *settings) {
    return settings->memory ? NBP_EXCLUSIVE : NBP_UNWANTED;
}

static nbp_site current_site(void *recording) {
    return nbp_sites_current(recording);
}

static int64_t elapsed_ns(void *recording) {
    return nbp_monotonic_ns() - ((const nbp_recording *)recording)->start_ns;
}

static void add_row(nbp_site_rows *rows, uint32_t number, bool is_function) {
    if (rows->count < NBP_MOST_SITE_ROWS) {
        rows->rows[rows->count++] = (nbp_row_id){number, is_function};
    }
}

static void list_rows(void *context, nbp_site site, nbp_site_rows *rows) {
    const nbp_recording *recording = context;
    nbp_threads_lock();
    const nbp_chain *chains = recording->chains.all.items;
    uint32_t chain = nbp_site_chain(site);
    if (chain) {
        add_row(rows, chains[chain].first_row, false);
    }
    for (; chains[chain].shorter; chain = chains[chain].shorter) {
        add_row(rows, chains[chain].outer_row, false);
    }
    const nbp_call_path *paths = recording->callees->tracer.tree.paths.items;
    for (uint32_t path = nbp_site_call_path(site); path; path = paths[path].parent) {
        if (!paths[path].is_recursive) {
            add_row(rows, paths[path].function, true);
        }
    }
    nbp_threads_unlock();
}

static void read_resident_size(collector *self) {
    int64_t resident_bytes = nbp_resident_bytes();
    nbp_memory_ledger *ledger = nbp_tracker_enter();
    if (!ledger) {
        return;
    }
    nbp_resident_note(&self->resident, resident_bytes);
    nbp_period *period = nbp_history_reach(&ledger->history, elapsed_ns(self->recording));
    period->resident_bytes = Py_MAX(period->resident_bytes, resident_bytes);
    nbp_tracker_leave();
}

static void on_sample(void *state, nbp_site Py_UNUSED(site), int64_t start_ns, int64_t end_ns) {
    if (nbp_resident_is_due(start_ns, end_ns)) {
        read_resident_size(state);
    }
}

static void destroy(void *state) {
    collector *self = state;
    /* A fork may have caught another thread halfway through the ledger. */
    if (self->process == getpid()) {
        nbp_memory_ledger_free(&self->ledger);
    }
    nbp_arena_free(&self->copies);
    free(self);
}

static void add_earlier_mapping(uintptr_t address, size_t size_bytes, void *ledger) {
    nbp_memory_ledger_add_earlier(ledger, address, size_bytes);
}

static void *open_memory(nbp_recording *recording) {
    collector *self = calloc(1, sizeof *self);
    if (!self) {
        return PyErr_NoMemory();
    }
    self->recording = recording;
    self->process = getpid();
    nbp_memory_host host = {current_site, list_rows, elapsed_ns, recording,
                            nbp_frames_is_making_traced_object};
    if (!nbp_memory_ledger_init(&self->ledger, host) ||
        !nbp_call_tree_share_paths(&recording->callees->tracer.tree, &recording->arena) ||
        !nbp_sampling_listen(&recording->sampling, on_sample, self)) {
        destroy(self);
        return PyErr_NoMemory();
    }
    nbp_reserve_take(nbp_allocator_step_bytes());
    nbp_anonymous_mappings_visit(add_earlier_mapping, &self->ledger);
    nbp_memory_redirects_start();
    nbp_object_hooks_start(recording->notes);
    self->resident = nbp_resident_begin();
    return self;
}

static void start(void *state) {
    nbp_tracker_open(&((collector *)state)->ledger);
}

static void stop(void *state, int64_t Py_UNUSED(now_ticks)) {
    collector *self = state;
    read_resident_size(self);
    nbp_tracker_close();
    nbp_resident_catch_up(&self->resident);
    nbp_reserve_release();
}

/* A forked child keeps the native hooks, which do nothing there: the fork may have caught another
 * thread with the loader's lock. */
static void close_memory(void *state) {
    collector *self = state;
    nbp_reserve_release();
    nbp_object_hooks_stop(self->recording->notes);
    if (self->process == getpid()) {
        nbp_memory_redirects_stop(self->recording->notes);
    }
}

static bool gather(void *state, nbp_publication *publication) {
    collector *self = state;
    nbp_arena_free(&self->copies);
    bool is_running = self->recording->stage == NBP_RUNNING && nbp_tracker_enter();
    self->copy = self->ledger;
    self->resident_copy = self->resident;
    bool ok = !is_running || nbp_holdings_unshare(&self->copy.holdings, &self->copies);
    if (is_running) {
        nbp_tracker_leave();
        nbp_resident_catch_up(&self->resident_copy);
    }
    return ok && nbp_memory_figures_add(&publication->figures, &self->copy.holdings,
                                        publication->devices->measured);
}

static bool publish(void *state, nbp_publication *publication) {
    collector *self = state;
    return nbp_memory_rows_fill(publication->profile, &self->copy, &self->recording->chains,
                                &self->resident_copy);
}

static void after_fork(void) {
    nbp_tracker_after_fork();
    nbp_memory_redirects_after_fork();
}

const nbp_collector nbp_memory_collector = {
    .name = "memory",
    .taken_note = "No memory was recorded, because another memory profile was running.",
    .need = need,
    .open = open_memory,
    .start = start,
    .stop = stop,
    .close = close_memory,
    .gather = gather,
    .snapshot = publish,
    .publish = publish,
    .destroy = destroy,
    .after_fork = after_fork,
};
