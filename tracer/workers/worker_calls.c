#include "tracer/workers/worker_calls.h"

#include "tracer/calls/call_rows.h"
#include "tracer/profile/line_index.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_PATHS = 1 << 18, /* of all workers */
};

/* A stack's frames, outermost first. Returns how many there are. */
static size_t unfold(const nbp_worker_log *log, uint32_t frame,
                     uint32_t frames[NBP_MOST_WORKER_DEPTH]) {
    size_t depth = nbp_worker_frame_at(log, frame)->depth;
    for (size_t at = depth; at--; frame = nbp_worker_frame_at(log, frame)->parent) {
        frames[at] = frame;
    }
    return depth;
}

typedef struct {
    nbp_profile *profile;
    const nbp_worker_results *results;
    nbp_map by_name, by_code, paths; /* all lead to an index plus one */
    size_t last_path;
} path_maker;

static uint64_t key_of(const char *name, const char *file, int64_t line) {
    return nbp_map_mix(nbp_line_key(file, line), (uintptr_t)name);
}

/* NBP_NONE when memory runs out. */
static int64_t function_row(path_maker *self, uint32_t frame) {
    nbp_profile *profile = self->profile;
    uint32_t code = nbp_worker_frame_at(self->results->log, frame)->code;
    uint64_t found = nbp_map_get(&self->by_code, code);
    if (found) {
        return (int64_t)found - 1;
    }
    nbp_worker_function function = nbp_worker_function_of(self->results, frame);
    const char *name = nbp_profile_keep(profile, function.name),
               *file = nbp_profile_keep(profile, function.file);
    int64_t line = nbp_larger(function.line, 0);
    found = nbp_map_get(&self->by_name, key_of(name, file, line));
    nbp_function_row *row = found ? NULL : nbp_profile_add(profile, functions);
    if (row) {
        row->name = name;
        row->file = file;
        row->line = line;
        row->is_own = function.is_own;
        nbp_set_never_entered(&row->figures);
        found = profile->functions.count;
    }
    profile->incomplete |= !found || !nbp_map_put(&self->by_code, code, found) ||
                           !nbp_map_put(&self->by_name, key_of(name, file, line), found);
    return (int64_t)found - 1;
}

/* Where there is no room, that is `parent`. */
static int64_t path_row(path_maker *self, int64_t parent, int64_t function, uint32_t process) {
    nbp_profile *profile = self->profile;
    uint64_t key = nbp_map_mix(nbp_map_pair((uint32_t)parent, (uint32_t)function), process);
    uint64_t found = nbp_map_get(&self->paths, key);
    nbp_call_path_row *row = found || profile->call_paths.count >= self->last_path
                                 ? NULL
                                 : nbp_profile_add(profile, call_paths);
    if (row) {
        row->parent = parent;
        row->function = function;
        row->pid = self->results->log->processes.items[process - 1].id;
        row->self_ns = row->total_ns = 0;
        found = profile->call_paths.count;
        profile->incomplete |= !nbp_map_put(&self->paths, key, found);
    }
    return found ? (int64_t)found - 1 : parent;
}

static void add_stack(path_maker *self, const nbp_worker_time *time) {
    nbp_profile *profile = self->profile;
    uint32_t frames[NBP_MOST_WORKER_DEPTH];
    int64_t functions[NBP_MOST_WORKER_DEPTH], path = NBP_NONE;
    size_t depth = unfold(self->results->log, time->frame, frames);
    for (size_t at = 0; at < depth; at++) {
        if ((functions[at] = function_row(self, frames[at])) == NBP_NONE) {
            return;
        }
        size_t first = 0;
        while (functions[first] != functions[at]) {
            first++;
        }
        nbp_figures *figures = &profile->functions.items[functions[at]].figures;
        figures->worker_ns = nbp_plus(figures->worker_ns, first == at ? time->ns : 0);
        int64_t parent = path;
        if ((path = path_row(self, parent, functions[at], time->process)) != parent) {
            profile->call_paths.items[path].total_ns += time->ns;
        }
    }
    if (path != NBP_NONE) {
        profile->call_paths.items[path].self_ns += time->ns;
    }
}

bool nbp_worker_calls_add_paths(nbp_profile *profile, const nbp_worker_results *results) {
    path_maker self = {.profile = profile,
                       .results = results,
                       .last_path = profile->call_paths.count + MOST_PATHS};
    for (size_t at = 0; results->log->times.count && at < profile->functions.count; at++) {
        const nbp_function_row *row = &profile->functions.items[at];
        profile->incomplete |=
            !nbp_map_put(&self.by_name, key_of(row->name, row->file, row->line), at + 1);
    }
    for (size_t at = 0; !profile->incomplete && at < results->log->times.count; at++) {
        add_stack(&self, &results->log->times.items[at]);
    }
    if (profile->call_paths.count >= self.last_path) {
        nbp_profile_note(profile,
                         "The workers had more than %d call paths. The flame graph lacks "
                         "the later ones, and the tables have their time.",
                         MOST_PATHS);
    }
    nbp_map_free(&self.by_name);
    nbp_map_free(&self.by_code);
    nbp_map_free(&self.paths);
    return !profile->incomplete;
}

static int by_thread_and_start(const void *left, const void *right) {
    const nbp_worker_time *one = left, *other = right;
    return one->process != other->process ? (one->process > other->process ? 1 : -1)
           : one->thread_id != other->thread_id
               ? (one->thread_id > other->thread_id ? 1 : -1)
               : (one->start_ns > other->start_ns) - (one->start_ns < other->start_ns);
}

/* The calls that are under way on one thread. */
typedef struct {
    uint32_t codes[NBP_MOST_WORKER_DEPTH];
    size_t events[NBP_MOST_WORKER_DEPTH], depth;
} open_calls;

static bool add_span(nbp_profile *profile, const nbp_worker_results *results,
                     const nbp_worker_time *span, open_calls *open) {
    const nbp_worker_process *process = &results->log->processes.items[span->process - 1];
    uint32_t frames[NBP_MOST_WORKER_DEPTH];
    size_t depth = unfold(results->log, span->frame, frames);
    char track[320];
    int size = process->host ? snprintf(track, sizeof track, "%.255s, ", process->host) : 0;
    nbp_track_name(track + size, span->thread_id, process->id);
    for (size_t at = 0; at < depth; at++) {
        uint32_t code = nbp_worker_frame_at(results->log, frames[at])->code;
        if (at >= open->depth || open->codes[at] != code) {
            nbp_event_row *event = nbp_profile_add(profile, events);
            if (!event) {
                return false;
            }
            event->name =
                nbp_profile_keep(profile, nbp_worker_function_of(results, frames[at]).name);
            event->kind = nbp_profile_keep(profile, "call");
            event->track = nbp_profile_keep(profile, track);
            event->pid = process->id;
            event->start_ns = span->start_ns;
            open->codes[at] = code;
            open->events[at] = profile->events.count - 1;
            open->depth = at + 1;
        }
        nbp_event_row *event = &profile->events.items[open->events[at]];
        event->duration_ns = span->start_ns + span->ns - event->start_ns;
    }
    open->depth = depth;
    return true;
}

bool nbp_worker_calls_add_events(nbp_profile *profile, const nbp_worker_results *results) {
    const nbp_worker_log *log = results->log;
    nbp_worker_time *spans = calloc(log->spans.count + 1, sizeof *spans);
    bool ok = spans;
    if (ok && log->spans.count) {
        memcpy(spans, log->spans.items, log->spans.count * sizeof *spans);
        qsort(spans, log->spans.count, sizeof *spans, by_thread_and_start);
    }
    open_calls open = {0};
    size_t at = 0, last_event = profile->events.count + log->most_spans;
    for (; ok && at < log->spans.count && profile->events.count < last_event; at++) {
        const nbp_worker_time *span = &spans[at];
        bool continues = at && span[-1].process == span->process &&
                         span[-1].thread_id == span->thread_id &&
                         span[-1].start_ns + span[-1].ns == span->start_ns;
        open.depth = continues ? open.depth : 0;
        ok = add_span(profile, results, span, &open);
    }
    if (at < log->spans.count || log->has_dropped_spans) {
        nbp_profile_note(profile, "The timeline lacks some of the workers' calls; the tables have "
                                  "their time. Raise max_events to keep more.");
    }
    free(spans);
    return ok;
}
