#include "tracer/sampling/python/sampling.h"

#include "tracer/recording/clock.h"
#include "tracer/sampling/sampler.h"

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

void nbp_sampling_init(nbp_sampling *sampling, nbp_chains *chains, const nbp_origins *origins,
                       nbp_arena *arena) {
    sampling->latest.arena = sampling->listeners.arena = arena;
    nbp_cause_tracer_init(&sampling->causes, arena);
    nbp_stack_reader_init(&sampling->reader, chains, origins, arena);
}

bool nbp_sampling_listen(nbp_sampling *sampling, nbp_sample_listener *hear, void *context) {
    nbp_threads_lock();
    nbp_listener *added = nbp_array_push(&sampling->listeners);
    if (added) {
        *added = (nbp_listener){hear, context};
    }
    nbp_threads_unlock();
    return added;
}

void nbp_sampling_begin(nbp_sampling *sampling, bool has_probes) {
    nbp_survey *survey = &sampling->survey;
    survey->reader = &sampling->reader;
    survey->frames = &sampling->causes.frames;
    survey->callees = sampling->callees;
    survey->has_probes = has_probes;
    nbp_survey_begin(survey, sampling->latest.arena);
    sampling->interpreter = survey->interpreter;
    sampling->newest_state_id = survey->newest_state_id;
    sampling->cpu_ns = nbp_program_cpu_ns();
    sampling->credited_ns = sampling->latest_ns = nbp_monotonic_ns();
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
    nbp_picked_threads picked;
    nbp_threads_pick(&picked, NBP_TURN_OF_STACKS, weight_ticks);
    for (size_t at = 0; at < picked.count; at++) {
        nbp_thread *thread = picked.items[at].thread;
        int64_t thread_ticks = picked.items[at].weight_ticks;
        if (sampling->callees) {
            nbp_callees_sample(sampling->callees, thread, &sampling->peek, thread_ticks);
        }
        if (sampling->lines && nbp_stretch_stratum(&thread->line_stretch)) {
            nbp_peeked_stack peeked;
            nbp_frames_peek(&peeked, &sampling->peek, thread->python_state);
            if (nbp_line_tracer_sample(sampling->lines, thread, &peeked.stack, peeked.is_in_probe,
                                       thread_ticks) &&
                thread->is_recent) {
                moving = thread->id;
            }
        }
    }
    nbp_threads_unlock();
    nbp_delays_sample(&sampling->delays, weight_ticks);
    return moving;
}

static void credit_views(nbp_sampling *sampling, int64_t weight_ticks) {
    for (size_t at = 0; at < sampling->latest.count; at++) {
        const nbp_whereabouts *seen = &sampling->latest.items[at].where;
        if (sampling->latest.items[at].probe_share > 0) {
            continue; /* it reads a source for the line view */
        }
        if (sampling->lines) {
            nbp_line_tracer_credit(sampling->lines,
                                   sampling->lines->chains->all.items[seen->chain].traced,
                                   weight_ticks);
        }
        if (sampling->callees) {
            nbp_call_tracer_credit(&sampling->callees->tracer, seen->path, weight_ticks);
        }
    }
}

/* Gives the latest sample its time, which ends `part` of the way from it to now. */
static void credit_latest(nbp_sampling *sampling, int64_t weight_ticks, double part) {
    int64_t now_ns = nbp_monotonic_ns(), cpu_ns = nbp_program_cpu_ns();
    int64_t until_ticks = sampling->latest_ticks + (int64_t)((double)weight_ticks * part);
    int64_t until_ns =
        sampling->latest_ns + (int64_t)((double)(now_ns - sampling->latest_ns) * part);
    int64_t used_ns = Py_MAX(cpu_ns - sampling->cpu_ns, 0),
            used_until_ns = (int64_t)((double)used_ns * part);
    int64_t credit_ticks = until_ticks - sampling->credited_ticks;
    if (credit_ticks > 0 && until_ns > sampling->credited_ns) {
        double cores = (double)(sampling->uncredited_cpu_ns + used_until_ns) /
                       (double)(until_ns - sampling->credited_ns);
        nbp_threads_lock();
        nbp_cause_tracer_credit(&sampling->causes,
                                &(nbp_sample){sampling->latest.items, sampling->latest.count, cores,
                                              sampling->latest_workers},
                                credit_ticks);
        if (!sampling->survey.has_probes) {
            credit_views(sampling, credit_ticks);
        }
        nbp_threads_unlock();
        for (size_t at = 0; at < sampling->listeners.count; at++) {
            const nbp_listener *each = &sampling->listeners.items[at];
            each->hear(each->context, nbp_site_of(sampling->cell.chain, sampling->cell.path, 0),
                       sampling->credited_ns, until_ns);
        }
        sampling->credited_ticks = until_ticks;
        sampling->credited_ns = until_ns;
        sampling->uncredited_cpu_ns = -used_until_ns;
    }
    sampling->uncredited_cpu_ns += used_ns;
    sampling->cpu_ns += used_ns;
    sampling->latest_ticks += weight_ticks;
    sampling->latest_ns = now_ns;
}

long nbp_sample_workers(void *context, int64_t Py_UNUSED(weight_ticks)) {
    nbp_sampling *sampling = context;
    if (sampling->look_at_workers) {
        sampling->latest_workers =
            sampling->look_at_workers(sampling->workers, sampling->cell.frame);
    }
    return 0;
}

long nbp_sample_stacks(void *context, int64_t weight_ticks) {
    nbp_sampling *sampling = context;
    int64_t earlier_cpu_ns = sampling->cpu_ns;
    /* The first sample stands for all the time before it. */
    credit_latest(sampling, weight_ticks, sampling->latest_ticks ? 0.5 : 0);
    long moving = nbp_survey_look(&sampling->survey, weight_ticks);
    bool awaits_pool = nbp_native_pool_is_awaited(&sampling->native_pool, &sampling->survey,
                                                  sampling->cpu_ns - earlier_cpu_ns);
    nbp_threads_lock();
    sampling->latest.count = 0;
    for (size_t at = 0; at < sampling->survey.threads.count; at++) {
        const nbp_sighting *seen = &sampling->survey.threads.items[at].sighting;
        nbp_sighting *kept = nbp_takes_part(seen) ? nbp_array_push(&sampling->latest) : NULL;
        if (kept) {
            *kept = *seen;
            kept->awaits_native_pool = awaits_pool && seen->is_cell_thread;
        }
        sampling->cell = seen->is_cell_thread ? seen->where : sampling->cell;
    }
    nbp_threads_unlock();
    nbp_sample_workers(sampling, weight_ticks);
    return moving;
}

void nbp_sampling_finish(nbp_sampling *sampling, int64_t run_ticks) {
    credit_latest(sampling, run_ticks - sampling->latest_ticks, 1);
}
