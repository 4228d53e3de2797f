#include "tracer/recording/python/sites.h"

#include "tracer/calls/call_rows.h"
#include "tracer/layers/layers.h"
#include "tracer/lines/line_rows.h"
#include "tracer/linux/cpu.h"
#include "tracer/recording/clock.h"
#include "tracer/recording/site.h"

static uint32_t call_path_of(nbp_recording *recording, const nbp_thread *thread, nbp_stack *stack,
                             nbp_peek *peek) {
    if (recording->probes_calls) {
        return thread ? nbp_thread_call_path(thread) : 0;
    }
    return recording->settings.sample && recording->settings.calls
               ? nbp_sampled_calls_find(&recording->sampling.calls, stack, peek, false)
               : 0;
}

/* A library's own thread, such as autograd's, works for the line that the cell is on. */
static void ask_cell_thread(nbp_recording *recording, uint32_t *chain, uint32_t *call_path) {
    const nbp_thread *cell = nbp_threads;
    while (cell && cell->id != recording->cell_thread_id) {
        cell = cell->next;
    }
    nbp_stratum stratum =
        cell && recording->traced.is_probed ? nbp_stretch_stratum(&cell->line_stretch) : 0;
    if (!*chain && stratum % 2 == 0 && !nbp_chain_is_hot(&recording->chains, stratum / 2)) {
        *chain = stratum / 2; /* the probes know it exactly */
    }
    nbp_peeked_stack peeked = {0}, again;
    if (!*chain || recording->settings.sample) {
        nbp_peek_reset(&recording->sampling.peek);
        nbp_frames_peek(&peeked, &recording->sampling.peek, recording->cell_state);
    }
    again = peeked;
    if (!*chain) {
        *chain = nbp_chains_find(&recording->chains, &peeked.stack, NULL);
    }
    if (!*call_path) {
        *call_path = call_path_of(recording, cell, &again.stack, &recording->sampling.peek);
    }
}

static nbp_site current_site(void *context) {
    nbp_recording *recording = context;
    PyThreadState *state = PyGILState_GetThisThreadState();
    nbp_stack stack = nbp_frames_of(state), again = stack;
    nbp_threads_lock();
    uint32_t chain = nbp_chains_find(&recording->chains, &stack, NULL);
    uint32_t call_path = call_path_of(recording, nbp_this_thread, &again, NULL);
    if (state != recording->cell_state && (!chain || (!call_path && recording->settings.calls))) {
        ask_cell_thread(recording, &chain, &call_path);
    }
    nbp_threads_unlock();
    return nbp_site_of(chain, call_path, nbp_layers_current_account());
}

static const char *current_track(void *context) {
    nbp_recording *recording = context;
    char name[NBP_TRACK_NAME_BYTES];
    const nbp_thread *thread = nbp_thread_get();
    nbp_track_name(name, thread ? thread->id : nbp_cpu_thread_id(), recording->cell_thread_id);
    nbp_threads_lock();
    const char *kept = nbp_names_keep(&recording->names, name);
    nbp_threads_unlock();
    return kept ? kept : "";
}

nbp_device_host nbp_sites_host(nbp_recording *recording) {
    return (nbp_device_host){current_site, current_track, recording};
}

bool nbp_sites_settle(nbp_recording *recording, const nbp_device_totals *devices) {
    nbp_layer_outcome outcome = {.devices = devices,
                                 .ns_per_tick = nbp_ns_per_tick(),
                                 .start_ticks = recording->start_ticks,
                                 .cell_thread_id = recording->cell_thread_id};
    return nbp_line_rows_fill_device_ops(recording->profile, &recording->chains, devices) &&
           nbp_layers_publish(recording->profile, outcome);
}

uint32_t nbp_sites_current_row(nbp_recording *recording) {
    uint32_t chain = nbp_site_chain(current_site(recording));
    nbp_threads_lock();
    uint32_t row = recording->chains.all.items[chain].inner_row;
    nbp_threads_unlock();
    return row;
}
