/* The line view as a collector. */
#include "tracer/recording/python/collector.h"

#include "tracer/cpython/probes.h"
#include "tracer/lines/line_rows.h"
#include "tracer/lines/python/suspended_frames.h"
#include "tracer/profile/figures.h"

typedef struct {
    nbp_recording *recording;
    nbp_line_tracer tracer;
    nbp_suspended_frames suspended;
    bool may_have_missed; /* some hits, because of another tool */
} collector;

static nbp_collector_need need(const nbp_recording_settings *settings) {
    return nbp_view_need(settings->lines, settings);
}

static void note_suspended_frames(collector *self, int change) {
    if (self->recording->traced.is_probed) {
        nbp_suspended_frames_note_end(&self->suspended, change);
    }
}

static void *open_lines(nbp_recording *recording) {
    collector *self = malloc(sizeof *self);
    if (!self) {
        return PyErr_NoMemory();
    }
    if (!recording->settings.sample && !nbp_traced_code_add_probes(&recording->traced)) {
        free(self);
        return NULL;
    }
    if (recording->traced.entries.callback) {
        nbp_entries_open(&recording->traced.entries,
                         recording->settings.sample ? NBP_ENTRIES_SAMPLED : NBP_ENTRIES_PROBED);
    }
    *self = (collector){recording,
                        {.chains = &recording->chains,
                         .budget = recording->budget,
                         .costs = recording->costs.lines},
                        {.sources = &recording->traced.sources},
                        false};
    nbp_shares_use_arena(&self->tracer.shares, &recording->arena);
    recording->sampling.lines = &self->tracer;
    recording->callees->tells_lines_apart = true;
    if (recording->sampling.callees && !recording->settings.sample) {
        self->tracer.call_probes = &recording->callees->tracer.row_probes;
    }
    if (recording->traced.is_probed) {
        nbp_suspended_frames_note_start(&self->suspended);
    }
    return self;
}

static void start(void *state) {
    collector *self = state;
    if (self->recording->traced.is_probed) {
        nbp_traced_code_start(&self->tracer, self->recording->start_ticks);
        nbp_thread *thread = nbp_thread_under_gil();
        if (thread) {
            nbp_line_tracer_observe(&self->tracer, thread, NBP_LINE_BEGINS);
        }
    }
}

static void stop(void *state, int64_t now_ticks) {
    collector *self = state;
    if (self->recording->traced.is_probed) {
        nbp_traced_code_stop(&self->tracer, now_ticks);
        note_suspended_frames(self, 1);
    }
}

static void close_lines(void *state) {
    collector *self = state;
    nbp_traced_code *traced = &self->recording->traced;
    self->may_have_missed |=
        traced->is_probed && nbp_probes_may_have_missed(traced->codes.items, traced->codes.count);
    nbp_entries_close(&traced->entries);
    nbp_traced_code_remove_probes(traced);
}

static bool add_rows(const nbp_line_tracer *tracer, nbp_publication *publication) {
    nbp_profile *profile = publication->profile;
    profile->views |= NBP_VIEW_LINES;
    profile->samples = nbp_larger(profile->samples, tracer->shares.samples);
    publication->extra_probe_ticks += tracer->correction_ticks;
    if (tracer->chains->is_full) {
        nbp_profile_note(profile,
                         "The lines called each other in too many ways to follow them all, "
                         "so some lines' totals are too low.");
    }
    return nbp_line_rows_fill(profile, tracer, &publication->outcome);
}

/* The frames that are under way count as stopped here, for as long as it takes to derive the hits.
 */
static bool snapshot(void *state, nbp_publication *publication) {
    collector *self = state;
    nbp_line_tracer_snapshot copy;
    int change = self->recording->traced.is_probed;
    nbp_traced_code_note_running_frames(&self->tracer, change);
    note_suspended_frames(self, 1);
    bool ok = nbp_line_tracer_copy(&self->tracer, self->recording->end.ticks, &copy) &&
              add_rows(&copy.tracer, publication);
    nbp_traced_code_note_running_frames(&self->tracer, -change);
    note_suspended_frames(self, -1);
    nbp_arena_free(&copy.arena);
    return ok;
}

static bool publish(void *state, nbp_publication *publication) {
    const collector *self = state;
    if (self->may_have_missed) {
        nbp_profile_note(
            publication->profile,
            "Hits may be slightly too low, because another tool, such as coverage or a "
            "debugger, also watched the lines. Python 3.14.9 and 3.15.1 cure that.");
    }
    return add_rows(&self->tracer, publication);
}

static void destroy(void *state) {
    nbp_suspended_frames_free(&((collector *)state)->suspended);
    free(state);
}

static void after_fork(void) {
    nbp_probed_lines = NULL;
    nbp_entries_after_fork();
}

const nbp_collector nbp_lines_collector = {
    .name = "lines",
    .taken_note = "No lines were recorded, because another line profile was running.",
    .need = need,
    .open = open_lines,
    .start = start,
    .stop = stop,
    .close = close_lines,
    .snapshot = snapshot,
    .publish = publish,
    .destroy = destroy,
    .after_fork = after_fork,
};
