/* The Trace Event Format, as Perfetto and chrome://tracing read it. Each rank is a process, as is
 * each of its workers, and each thread or device queue is a track of one. */
#include "magics/export/formats.h"

#include "base/json_write.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEP_TRACK = 1
};

#define LAUNCH "(launch)" /* no function has this name */

typedef struct {
    nbp_text *out;
    int64_t process, offset_ns, flow_count;
    int64_t last_process; /* workers are numbered after all ranks: their own pids may be a rank's */
    nbp_map tracks; /* of this process: a track's name, and whether it holds layers, to its id */
} trace;

/* Through integers: printf's decimal point follows the user's locale. */
static void add_microseconds(nbp_text *out, const char *key, int64_t time_ns) {
    nbp_text_add(out, key);
    nbp_text_add(out, time_ns < 0 ? "-" : "");
    int64_t size_ns = llabs(time_ns);
    nbp_json_add_integer(out, size_ns / 1000);
    const char fraction[] = {'.', (char)('0' + size_ns / 100 % 10), (char)('0' + size_ns / 10 % 10),
                             (char)('0' + size_ns % 10)};
    nbp_text_append(out, fraction, sizeof fraction);
}

/* Leaves the event open for more members. */
static void open_event(trace *self, const char *phase, const char *name, int64_t track) {
    nbp_text *out = self->out;
    bool is_first = out->failed || out->bytes[out->size_bytes - 1] == '[';
    nbp_text_add(out, is_first ? "\n{\"ph\":" : ",\n{\"ph\":");
    nbp_json_add_string(out, phase);
    nbp_text_add(out, ",\"name\":");
    nbp_json_add_string(out, name);
    nbp_text_add(out, ",\"pid\":");
    nbp_json_add_integer(out, self->process);
    nbp_text_add(out, ",\"tid\":");
    nbp_json_add_integer(out, track);
}

static void add_label(trace *self, const char *what, int64_t track, nbp_text *label) {
    open_event(self, "M", what, track);
    nbp_text_add(self->out, ",\"args\":{\"name\":");
    nbp_json_add_string(self->out, nbp_text_string(label));
    nbp_text_add(self->out, "}}");
    self->out->failed |= label->failed;
    nbp_text_free(label);
}

/* Layers get a track beside their thread's, since they need not nest with its calls. */
static int64_t track_of(trace *self, const char *name, bool holds_layers) {
    uint64_t key = (uintptr_t)name << 1 | holds_layers;
    uint64_t track = nbp_map_get(&self->tracks, key);
    if (!track) {
        track = STEP_TRACK + 1 + self->tracks.count;
        self->out->failed |= !nbp_map_put(&self->tracks, key, track);
        nbp_text label = {0};
        nbp_text_format(&label, "%s%s", name, holds_layers ? ": layers" : "");
        add_label(self, "thread_name", (int64_t)track, &label);
    }
    return (int64_t)track;
}

static void add_span(trace *self, const char *name, const char *kind, int64_t track,
                     int64_t start_ns, int64_t duration_ns) {
    open_event(self, "X", name, track);
    nbp_text_add(self->out, ",\"cat\":");
    nbp_json_add_string(self->out, kind);
    add_microseconds(self->out, ",\"ts\":", self->offset_ns + start_ns);
    add_microseconds(self->out, ",\"dur\":", nbp_or_zero(duration_ns));
    nbp_text_add(self->out, "}");
}

static void add_flow_end(trace *self, const char *phase, int64_t track, int64_t time_ns) {
    open_event(self, phase, LAUNCH, track);
    add_microseconds(self->out, ",\"ts\":", self->offset_ns + time_ns);
    nbp_text_add(self->out, ",\"cat\":\"launch\",\"bp\":\"e\",\"id\":");
    nbp_json_add_integer(self->out, self->flow_count);
    nbp_text_add(self->out, "}");
}

static void add_event(trace *self, const nbp_event_row *event) {
    int64_t track = track_of(self, event->track, strcmp(event->kind, "layer") == 0);
    add_span(self, event->name, event->kind, track, event->start_ns, event->duration_ns);
    if (event->launch_track && event->launch_ns != NBP_NONE) {
        /* An arrow must start in a span, and the launching call may not have been recorded. */
        int64_t launcher = track_of(self, event->launch_track, false);
        add_span(self, LAUNCH, "launch", launcher, event->launch_ns, 1);
        self->flow_count++;
        add_flow_end(self, "s", launcher, event->launch_ns);
        add_flow_end(self, "f", track, event->start_ns);
    }
}

static void add_steps(trace *self, const nbp_profile *rank) {
    if (rank->steps.count) {
        nbp_text label = {0};
        nbp_text_add(&label, "Steps");
        add_label(self, "thread_name", STEP_TRACK, &label);
    }
    nbp_text name = {0};
    for (size_t at = 0; at < rank->steps.count; at++) {
        const nbp_step_row *step = &rank->steps.items[at];
        name.size_bytes = 0;
        nbp_text_format(&name, "step %" PRId64, step->step);
        add_span(self, nbp_text_string(&name), "step", STEP_TRACK, nbp_or_zero(step->start_ns),
                 step->wall_ns);
    }
    self->out->failed |= name.failed;
    nbp_text_free(&name);
}

/* In each process, a caller comes before its callees, which some viewers need to nest them. */
static int by_start(const void *left_slot, const void *right_slot) {
    const nbp_event_row *left = *(const nbp_event_row *const *)left_slot;
    const nbp_event_row *right = *(const nbp_event_row *const *)right_slot;
    if (left->pid != right->pid) {
        return left->pid < right->pid ? -1 : 1;
    }
    if (left->start_ns != right->start_ns) {
        return left->start_ns < right->start_ns ? -1 : 1;
    }
    return (left->duration_ns < right->duration_ns) - (left->duration_ns > right->duration_ns);
}

static void open_process(trace *self, int64_t process, const nbp_profile *rank, int64_t pid) {
    self->process = process;
    nbp_map_free(&self->tracks);
    nbp_text label = {0};
    nbp_text_format(&label, "rank %" PRId64, nbp_or_zero(rank->rank));
    if (pid != NBP_NONE) {
        nbp_text_format(&label, ", process %" PRId64, pid);
    }
    add_label(self, "process_name", 0, &label);
}

static void add_rank(trace *self, int64_t process, const nbp_profile *rank) {
    open_process(self, process, rank, NBP_NONE);
    add_steps(self, rank);
    const nbp_event_row **events = calloc(rank->events.count + 1, sizeof *events);
    if (!events) {
        self->out->failed = true;
        return;
    }
    for (size_t at = 0; at < rank->events.count; at++) {
        events[at] = &rank->events.items[at];
    }
    qsort(events, rank->events.count, sizeof *events, by_start);
    for (size_t at = 0; at < rank->events.count; at++) {
        if (events[at]->pid != (at ? events[at - 1]->pid : NBP_NONE)) {
            open_process(self, ++self->last_process, rank, events[at]->pid);
        }
        add_event(self, events[at]);
    }
    free(events);
    nbp_map_free(&self->tracks);
}

/* A rank's own number, unless that is taken. */
static int64_t process_after(int64_t process, const nbp_profile *rank) {
    return rank->rank > process ? rank->rank : process + 1;
}

bool nbp_export_chrome(const nbp_profile *profile, const char *view, nbp_text *out,
                       nbp_error *error) {
    (void)view, (void)error;
    trace self = {.out = out, .last_process = -1};
    nbp_text_add(out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    size_t count = profile->per_rank.count ? profile->per_rank.count : 1;
    const nbp_profile *const *ranks =
        profile->per_rank.count ? (const nbp_profile *const *)profile->per_rank.items : &profile;
    for (size_t at = 0; at < count; at++) {
        self.last_process = process_after(self.last_process, ranks[at]);
    }
    int64_t process = -1;
    for (size_t at = 0; at < count; at++) {
        const nbp_profile *rank = ranks[at];
        bool is_dated = rank->start_unix_ns != NBP_NONE && profile->start_unix_ns != NBP_NONE;
        self.offset_ns = is_dated ? rank->start_unix_ns - profile->start_unix_ns : 0;
        process = process_after(process, rank);
        add_rank(&self, process, rank);
    }
    nbp_text_add(out, "],\n\"otherData\":{\"notes\":[");
    for (size_t at = 0; at < profile->notes.count; at++) {
        nbp_text_add(out, at ? "," : "");
        nbp_json_add_string(out, profile->notes.items[at]);
    }
    nbp_text_format(out, "],\"start_unix_ns\":\"%" PRId64 "\"}}\n", profile->start_unix_ns);
    return true;
}
