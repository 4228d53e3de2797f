#include "tracer/recording/python/sites.h"

#include "tracer/layers/layers.h"

/* Of the stack that was read last. */
static uint32_t call_path_of(nbp_recording *recording, const nbp_thread *thread) {
    nbp_sampling *sampling = &recording->sampling;
    if (!sampling->callees) {
        return 0;
    }
    return recording->settings.sample ? nbp_stack_reader_path(&sampling->reader, sampling->callees)
           : thread                   ? nbp_thread_call_path(thread)
                                      : 0;
}

/* The probes know the cell's traced lines exactly, unless they are hot. The latest sample adds the
 * inner lines, if it agrees with them. That spares reading another thread's stack at each launch.
 */
static uint32_t known_chain_of_cell(nbp_recording *recording, const nbp_thread *cell) {
    nbp_stratum stratum =
        cell && recording->traced.is_probed ? nbp_stretch_stratum(&cell->line_stretch) : 0;
    if (stratum % 2 || nbp_chain_is_hot(&recording->chains, stratum / 2)) {
        return 0;
    }
    uint32_t sampled = recording->sampling.cell.chain;
    return stratum && recording->chains.all.items[sampled].traced == stratum / 2 ? sampled
                                                                                 : stratum / 2;
}

/* A library's own thread, such as autograd's, works for the line that the cell is on. */
static void ask_cell_thread(nbp_recording *recording, uint32_t *chain, uint32_t *call_path) {
    nbp_chains *chains = &recording->chains;
    nbp_stack_reader *reader = &recording->sampling.reader;
    const nbp_thread *cell = nbp_thread_with_id(recording->cell_thread_id);
    bool needs_chain = !chains->all.items[*chain].traced;
    uint32_t cell_chain = needs_chain ? known_chain_of_cell(recording, cell) : 0;
    if ((needs_chain && !cell_chain) || recording->settings.sample) {
        nbp_peeked_stack peeked;
        nbp_peek_reset(&recording->sampling.peek);
        nbp_frames_peek(&peeked, &recording->sampling.peek, recording->cell_state);
        nbp_stack_reader_read(reader, &peeked.stack, &recording->sampling.peek, true);
        cell_chain = nbp_stack_reader_chain(reader);
    }
    if (needs_chain) {
        nbp_chains_begin_walk(chains);
        *chain = *chain ? nbp_chains_join(chains, nbp_chains_join(chains, 0, *chain), cell_chain)
                        : cell_chain;
    }
    *call_path = *call_path ? *call_path : call_path_of(recording, cell);
}

nbp_site nbp_sites_current(nbp_recording *recording) {
    PyThreadState *state = PyGILState_GetThisThreadState();
    nbp_stack stack = nbp_frames_of(state);
    const nbp_thread *thread = nbp_thread_if_registered();
    if (!nbp_threads_lock_unless_held()) {
        return 0;
    }
    int saved_errno = errno;
    bool is_cell_thread = state == recording->cell_state;
    nbp_stack_reader_read(&recording->sampling.reader, &stack, NULL, is_cell_thread);
    uint32_t chain = nbp_stack_reader_chain(&recording->sampling.reader);
    uint32_t call_path = call_path_of(recording, thread);
    if (!is_cell_thread && (!recording->chains.all.items[chain].traced ||
                            (!call_path && recording->sampling.callees))) {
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
