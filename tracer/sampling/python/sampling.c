#include "tracer/sampling/python/sampling.h"

#include "tracer/recording/clock.h"

enum {
    MOST_THREADS = 4096, /* a stale list can form a ring */
    HAS_MOVED = 1,       /* in `last_seen`; no frame stands at this address */
};

static size_t list_new_threads(void *context, long ids[NBP_MOST_NEW_THREADS]) {
    nbp_sampling *sampling = context;
    size_t count = 0;
    nbp_peeked_stack peeked = {.next_state = nbp_frames_first_state(sampling->interpreter)};
    while (peeked.next_state && count < NBP_MOST_NEW_THREADS) {
        nbp_frames_peek(&peeked, &sampling->peek, peeked.next_state);
        if (peeked.id <= sampling->newest_state_id) {
            break;
        }
        ids[count++] = peeked.native_id;
    }
    return count;
}

static int64_t switch_ticks(void) {
    const double usual_seconds = 0.005;
    PyObject *get = PySys_GetObject("getswitchinterval");
    PyObject *given = get ? PyObject_CallNoArgs(get) : NULL;
    double seconds = given && PyFloat_Check(given) ? PyFloat_AS_DOUBLE(given) : usual_seconds;
    Py_XDECREF(given);
    PyErr_Clear();
    return 1 + (int64_t)(seconds * 1e9 / nbp_ns_per_tick());
}

void nbp_sampling_use_arena(nbp_sampling *sampling, nbp_arena *arena) {
    sampling->latest.arena = sampling->calls.frames.arena = sampling->last_seen.arena = arena;
}

void nbp_sampling_prepare(nbp_sampling *sampling, const void *outermost) {
    const PyThreadState *state = PyThreadState_Get();
    sampling->calls.outermost = outermost;
    sampling->interpreter = state->interp;
    sampling->cell_state_id = state->id;
    sampling->newest_state_id = PyInterpreterState_ThreadHead(state->interp)->id;
    size_t size_bytes;
    const void *runtime = nbp_runtime_state(&size_bytes);
    sampling->delays = (nbp_delay_watch){.gil_start = (uintptr_t)runtime,
                                         .gil_size_bytes = size_bytes,
                                         .switch_ticks = switch_ticks(),
                                         .list_new_threads = list_new_threads,
                                         .context = sampling};
}

long nbp_sample_hot_code(void *context, int64_t weight_ticks) {
    nbp_sampling *sampling = context;
    /* Whoever has the lock is in a probe, so there is nothing to see. */
    if (!nbp_threads_try_lock()) {
        return 0;
    }
    long moving = 0;
    nbp_peek_reset(&sampling->peek);
    for (nbp_thread *thread = nbp_threads; thread; thread = thread->next) {
        if (sampling->calls.callees) {
            nbp_call_tracer_sample(&sampling->calls.callees->tracer, thread, weight_ticks);
        }
        if (sampling->lines && nbp_stretch_stratum(&thread->line_stretch)) {
            nbp_peeked_stack peeked;
            nbp_frames_peek(&peeked, &sampling->peek, thread->python_state);
            if (nbp_line_tracer_sample(sampling->lines, thread, &peeked.stack, peeked.is_in_probe,
                                       weight_ticks)) {
                moving = thread->id;
            }
        }
    }
    nbp_threads_unlock();
    nbp_delays_sample(&sampling->delays, weight_ticks);
    return moving;
}

static uint64_t position_of(nbp_peeked_stack peeked) {
    nbp_frame top;
    return peeked.stack.next(&peeked.stack, &top) ? (uintptr_t)top.code + top.unit * 2 : 0;
}

/* A thread that was there before the cell and has slept ever since is none of the cell's. */
static bool takes_part(nbp_sampling *sampling, uint64_t id, uint64_t position) {
    if (id > sampling->newest_state_id || id == sampling->cell_state_id) {
        return true;
    }
    uint64_t seen = nbp_map_get(&sampling->last_seen, id);
    bool has_moved = seen && seen != position;
    nbp_map_put(&sampling->last_seen, id, has_moved ? HAS_MOVED : position);
    return has_moved;
}

static void credit_latest(nbp_sampling *sampling, int64_t until_ticks) {
    int64_t weight_ticks = until_ticks - sampling->credited_ticks;
    for (size_t at = 0; at < sampling->latest.count && weight_ticks > 0; at++) {
        nbp_sighting seen = sampling->latest.items[at];
        if (sampling->lines) {
            nbp_line_tracer_credit(sampling->lines, seen.chain, weight_ticks);
        }
        if (sampling->calls.callees) {
            nbp_call_tracer_credit(&sampling->calls.callees->tracer, seen.path, weight_ticks);
        }
    }
    sampling->latest.count = 0;
    sampling->credited_ticks = until_ticks;
}

long nbp_sample_all_code(void *context, int64_t weight_ticks) {
    nbp_sampling *sampling = context;
    long cell_thread = 0;
    nbp_threads_lock();
    if (sampling->latest_ticks) {
        credit_latest(sampling, sampling->latest_ticks + weight_ticks / 2);
    }
    sampling->latest_ticks += weight_ticks;
    nbp_peek_reset(&sampling->peek);
    const void *state = nbp_frames_first_state(sampling->interpreter);
    for (int threads = 0; state && threads < MOST_THREADS; threads++) {
        nbp_peeked_stack peeked, again;
        nbp_frames_peek(&peeked, &sampling->peek, state);
        state = peeked.next_state;
        uint64_t position = position_of(peeked);
        if (!position || !takes_part(sampling, peeked.id, position)) {
            continue;
        }
        bool is_cell_thread = peeked.id == sampling->cell_state_id;
        cell_thread = is_cell_thread ? peeked.native_id : cell_thread;
        nbp_sighting *seen = nbp_array_push(&sampling->latest);
        again = peeked;
        if (seen && sampling->lines) {
            seen->chain = nbp_chains_find(sampling->lines->chains, &peeked.stack, NULL);
        }
        if (seen && sampling->calls.callees) {
            seen->path = nbp_sampled_calls_find(&sampling->calls, &again.stack, &sampling->peek,
                                                is_cell_thread);
        }
    }
    nbp_threads_unlock();
    return cell_thread;
}

void nbp_sampling_finish(nbp_sampling *sampling, int64_t run_ticks) {
    nbp_threads_lock();
    credit_latest(sampling, run_ticks);
    nbp_threads_unlock();
}
