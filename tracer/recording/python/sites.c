#include "tracer/recording/python/sites.h"

#include "tracer/layers/layers.h"

static uint32_t call_path_of(nbp_recording *recording, const nbp_thread *thread, nbp_stack *stack,
                             nbp_peek *peek) {
    nbp_sampled_calls *calls = &recording->sampling.calls;
    if (!calls->callees) {
        return 0;
    }
    return recording->settings.sample ? nbp_sampled_calls_find(calls, stack, peek, false)
           : thread                   ? nbp_thread_call_path(thread)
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

nbp_site nbp_sites_current(nbp_recording *recording) {
    PyThreadState *state = PyGILState_GetThisThreadState();
    nbp_stack stack = nbp_frames_of(state), again = stack;
    const nbp_thread *thread = nbp_thread_if_registered();
    if (!nbp_threads_lock_unless_held()) {
        return 0;
    }
    int saved_errno = errno;
    uint32_t chain = nbp_chains_find(&recording->chains, &stack, NULL);
    uint32_t call_path = call_path_of(recording, thread, &again, NULL);
    if (state != recording->cell_state &&
        (!chain || (!call_path && recording->sampling.calls.callees))) {
        ask_cell_thread(recording, &chain, &call_path);
    }
    errno = saved_errno;
    nbp_threads_unlock();
    return nbp_site_of(chain, call_path, nbp_layers_current_account());
}

uint32_t nbp_sites_row(nbp_recording *recording, nbp_site site) {
    if (!nbp_threads_lock_unless_held()) {
        return NBP_NOWHERE;
    }
    uint32_t row = recording->chains.all.items[nbp_site_chain(site)].inner_row;
    nbp_threads_unlock();
    return row;
}
