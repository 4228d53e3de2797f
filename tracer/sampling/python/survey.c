#include "tracer/sampling/python/survey.h"

#include "tracer/cpython/exclusion.h"
#include "tracer/recording/clock.h"

enum {
    SAMPLES_UNTIL_DORMANT = 8,
    DORMANT_PER_SAMPLE =
        24, /* and one more for each DORMANT_PER_LOOK threads, so that ended ones go */
    DORMANT_PER_LOOK = 128,
    MOST_LISTINGS = 16,
    MOST_NEW_AWAKE = 24, /* of a burst of new threads, the others start as dormant */
};

static void add_thread(nbp_survey *survey, const void *state, uint64_t state_id, long thread_id,
                       bool is_new) {
    nbp_surveyed_thread *added = nbp_array_push(&survey->threads);
    bool is_cell_thread = state_id == survey->cell_state_id;
    if (added) {
        *added = (nbp_surveyed_thread){.state = state,
                                       .state_id = state_id,
                                       .activity.thread_id = thread_id,
                                       .sighting = {.activity = NBP_WAITS_FOR_LOCK,
                                                    .is_cell_thread = is_cell_thread,
                                                    .has_run = is_new || is_cell_thread},
                                       .probe_ticks = is_new ? 0 : -1,
                                       .still_samples =
                                           is_new || is_cell_thread ? 0 : SAMPLES_UNTIL_DORMANT};
    }
}

/* Without the GIL, threads end as they please, and take their place in the list with them. Returns
 * false if that cut the list short. */
static bool add_earlier_threads(nbp_survey *survey, nbp_peek *peek) {
    bool has_cell = false;
    uint64_t below_id = UINT64_MAX;
    survey->threads.count = 0;
    survey->newest_state_id = 0;
    for (const void *state = nbp_frames_first_state(survey->interpreter); state;) {
        nbp_peeked_stack peeked;
        nbp_frames_peek(&peeked, peek, state);
        if (!peeked.id || peeked.id >= below_id) {
            return false;
        }
        add_thread(survey, state, peeked.id, peeked.native_id, false);
        survey->newest_state_id = Py_MAX(survey->newest_state_id, peeked.id);
        has_cell |= peeked.id == survey->cell_state_id;
        below_id = peeked.id;
        state = peeked.next_state;
    }
    return has_cell;
}

void nbp_survey_begin(nbp_survey *survey, nbp_arena *arena) {
    const PyThreadState *own = PyThreadState_Get();
    survey->threads.arena = arena;
    survey->interpreter = own->interp;
    survey->can_read_status = nbp_interpreter_status_is_readable();
    survey->gil.start = (uintptr_t)nbp_runtime_state(&survey->gil.size_bytes);
    survey->cell_state_id = own->id;
    survey->collector = own;
    survey->has_gil = nbp_has_gil();
    nbp_peek *peek = survey->has_gil ? NULL : &survey->peek;
    nbp_threads_lock(); /* for the arena */
    int attempts = 0;
    do {
        nbp_peek_reset(&survey->peek);
    } while (!add_earlier_threads(survey, peek) && ++attempts < MOST_LISTINGS);
    nbp_threads_unlock();
}

/* The list has the newest first. Its ids must fall, so a stale one cannot lead in a ring. */
static void add_new_threads(nbp_survey *survey) {
    size_t known_count = survey->threads.count;
    uint64_t known_id = survey->newest_state_id, below_id = UINT64_MAX;
    for (const void *state = nbp_frames_first_state(survey->interpreter); state;) {
        nbp_peeked_stack peeked;
        nbp_frames_peek(&peeked, &survey->peek, state);
        if (peeked.id <= known_id || peeked.id >= below_id || peeked.id - known_id > UINT32_MAX) {
            return;
        }
        nbp_threads_lock();
        add_thread(survey, state, peeked.id, peeked.native_id, true);
        if (survey->threads.count > known_count + MOST_NEW_AWAKE) {
            survey->threads.items[survey->threads.count - 1].still_samples = SAMPLES_UNTIL_DORMANT;
        }
        nbp_threads_unlock();
        survey->newest_state_id = Py_MAX(survey->newest_state_id, peeked.id);
        below_id = peeked.id;
        state = peeked.next_state;
    }
}

/* The thread writes these as it pleases, and a value that is a moment old does no harm. */
__attribute__((no_sanitize("thread"))) static int64_t probe_ticks_of(const nbp_thread *record) {
    return record->probe_ticks + record->call_probe_ticks - record->delay.ticks;
}

/* Probes report their cost in lumps, so what one sample cannot take goes to the next. */
static void read_probes(nbp_surveyed_thread *thread, int64_t weight_ticks) {
    const nbp_thread *record = nbp_thread_with_id(thread->activity.thread_id);
    thread->sighting.where.path = record ? nbp_thread_call_path(record) : 0;
    int64_t ticks = record ? probe_ticks_of(record) : 0;
    thread->owed_probe_ticks +=
        thread->probe_ticks < 0 ? 0 : Py_MAX(ticks - thread->probe_ticks, 0);
    thread->probe_ticks = ticks;
    bool is_in_long_probe = record && record->is_finding_code; /* its lump is still to come */
    thread->owed_probe_ticks =
        is_in_long_probe ? thread->owed_probe_ticks : Py_MAX(thread->owed_probe_ticks, 0);
    int64_t taken_ticks =
        is_in_long_probe ? weight_ticks : Py_MIN(thread->owed_probe_ticks, weight_ticks * 9 / 10);
    thread->owed_probe_ticks -= taken_ticks;
    thread->sighting.probe_share = weight_ticks ? (double)taken_ticks / (double)weight_ticks : 0;
}

/* Returns whether its top frame has moved. A torn stack leaves the last sighting as it is. */
static bool read_stack(nbp_survey *survey, nbp_surveyed_thread *thread, int64_t weight_ticks) {
    nbp_peeked_stack peeked;
    nbp_frames_peek(&peeked, &survey->peek, thread->state);
    if (peeked.id != thread->state_id) {
        thread->has_ended = true;
        return false;
    }
    /* A thread's state is made before the thread, with its maker's id or with none. */
    if (peeked.native_id != thread->activity.thread_id) {
        thread->activity = (nbp_thread_activity){.thread_id = peeked.native_id};
    }
    thread->is_attached = peeked.is_attached;
    if (peeked.is_in_jit) {
        survey->jit_ticks += weight_ticks;
    }
    nbp_stack_reader *reader = survey->reader;
    nbp_sighting *seen = &thread->sighting;
    uintptr_t before = thread->position;
    nbp_threads_lock();
    bool is_whole =
        nbp_stack_reader_read(reader, &peeked.stack, &survey->peek, seen->is_cell_thread);
    thread->position = reader->frames.count ? (uintptr_t)reader->frames.items[0].address +
                                                  reader->frames.items[0].unit
                                            : 0;
    if (is_whole) {
        seen->where = nbp_stack_reader_whereabouts(reader, survey->frames);
        seen->where.is_machinery |= !reader->frames.count;
    }
    if (survey->has_probes) {
        read_probes(thread, weight_ticks);
        seen->where.path = survey->callees ? seen->where.path : 0;
    } else {
        const nbp_thread *record = nbp_thread_with_id(thread->activity.thread_id);
        seen->probe_share = record && record->is_finding_code;
        if (is_whole && survey->callees && nbp_takes_part(seen)) {
            seen->where.path = nbp_stack_reader_path(reader, survey->callees);
        }
    }
    nbp_threads_unlock();
    return thread->position != before;
}

static bool look_at(nbp_survey *survey, nbp_surveyed_thread *thread, int64_t now_ns,
                    int64_t weight_ticks) {
    nbp_thread_activity *activity = &thread->activity;
    if (activity->thread_id && !nbp_activity_read_clock(activity, now_ns)) {
        thread->has_ended = true;
        return false;
    }
    bool stood_still = nbp_activity_stood_still(activity);
    thread->still_samples = stood_still             ? thread->still_samples + 1
                            : activity->interval_ns ? 0
                                                    : thread->still_samples;
    thread->sighting.has_run |= activity->used_ns > 0;
    if (survey->has_probes) { /* otherwise it goes with the stack */
        thread->sighting.probe_share = 0;
    }
    return (!stood_still || !thread->position) && read_stack(survey, thread, weight_ticks);
}

static void classify(nbp_survey *survey, nbp_surveyed_thread *thread, bool gil_is_free) {
    nbp_sighting *seen = &thread->sighting;
    if (!thread->position || !(seen->has_run || seen->where.chain)) {
        return;
    }
    bool took_part = nbp_takes_part(seen);
    nbp_activity_classify(&thread->activity, survey->gil,
                          seen->holds_gil || thread->is_attached ? NBP_GIL_IS_ITS_OWN
                          : gil_is_free                          ? NBP_GIL_IS_FREE
                                                                 : NBP_GIL_IS_ANOTHERS);
    seen->activity = thread->activity.activity;
    seen->core_share = thread->activity.core_share;
    seen->sleeps = thread->activity.sleeps;
    seen->waits_for_child = thread->activity.waits_for_child;
    if (!took_part && nbp_takes_part(seen)) {
        read_stack(survey, thread,
                   0); /* for its call path, which gives each function on it a row */
    }
}

static void drop_ended(nbp_survey *survey) {
    size_t kept = 0;
    for (size_t at = 0; at < survey->threads.count; at++) {
        if (!survey->threads.items[at].has_ended && kept++ != at) {
            survey->threads.items[kept - 1] = survey->threads.items[at];
        }
    }
    survey->threads.count = kept;
}

long nbp_survey_look(nbp_survey *survey, int64_t weight_ticks) {
    nbp_peek_reset(&survey->peek);
    nbp_interpreter_status status = survey->can_read_status
                                        ? nbp_interpreter_status_of(survey->interpreter)
                                        : (nbp_interpreter_status){0};
    if (survey->has_gil || (status.is_collecting && status.collector)) {
        survey->collector = status.collector;
    }
    add_new_threads(survey);
    int64_t now_ns = nbp_monotonic_ns();
    long moving = 0;
    size_t count = survey->threads.count, first = survey->next_dormant,
           dormant_left = DORMANT_PER_SAMPLE + count / DORMANT_PER_LOOK;
    for (size_t step = 0; step < count; step++) {
        size_t at = (first + step) % count;
        nbp_surveyed_thread *thread = &survey->threads.items[at];
        nbp_sighting *seen = &thread->sighting;
        seen->holds_gil = thread->state == status.gil_holder;
        seen->collects_garbage = status.is_collecting && thread->state == survey->collector;
        bool is_dormant = thread->still_samples >= SAMPLES_UNTIL_DORMANT && !seen->is_cell_thread &&
                          !seen->holds_gil;
        if ((thread->is_looked_at = !is_dormant || dormant_left)) {
            dormant_left -= is_dormant;
            survey->next_dormant = is_dormant ? at + 1 : survey->next_dormant;
            bool has_moved = look_at(survey, thread, now_ns, weight_ticks);
            moving =
                has_moved && (!moving || seen->holds_gil) ? thread->activity.thread_id : moving;
        }
    }
    drop_ended(survey);
    /* Last, because it can be slow, and the stacks should all be of one moment. */
    for (size_t at = 0; at < survey->threads.count; at++) {
        if (survey->threads.items[at].is_looked_at) {
            classify(survey, &survey->threads.items[at],
                     survey->can_read_status && !status.gil_holder);
        }
    }
    return moving;
}
