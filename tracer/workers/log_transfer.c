#include "tracer/workers/log_transfer.h"

#include "base/json.h"

#include <string.h>

enum {
    FORMAT = 1
};

/* Two weeks. All the times of a log then add up without overflow, if their sum is under it too. */
#define MOST_NS (INT64_C(1) << 50)
#define MOST_SUM_NS (INT64_C(1) << 56)

typedef json_int_t number;

static bool add_times(json_t *rows, const nbp_worker_time *times, size_t count) {
    bool ok = true;
    for (const nbp_worker_time *each = times; ok && count--; each++) {
        ok = !json_array_append_new(rows, json_pack("[iiIII]", each->process, each->frame,
                                                    (number)each->ns, (number)each->thread_id,
                                                    (number)each->start_ns));
    }
    return ok;
}

char *nbp_worker_log_write(const nbp_worker_log *log) {
    json_t *codes = json_array(), *frames = json_array(), *processes = json_array(),
           *times = json_array(), *spans = json_array();
    bool ok = add_times(times, log->times.items, log->times.count) &&
              add_times(spans, log->spans.items, log->spans.count);
    for (size_t at = 0; ok && at < log->codes.count; at++) {
        const nbp_worker_code *code = &log->codes.items[at];
        ok = !json_array_append_new(codes,
                                    json_pack("[ssIib]", code->name, code->file,
                                              (number)code->shape, code->first_line, code->is_own));
    }
    for (size_t at = 0; ok && at < log->frames.count; at++) {
        const nbp_worker_frame *frame = &log->frames.items[at];
        ok = !json_array_append_new(frames,
                                    json_pack("[iiiiii]", frame->parent, frame->code, frame->unit,
                                              frame->location.line, frame->location.column,
                                              frame->location.end_column));
    }
    for (size_t at = 0; ok && at < log->processes.count; at++) {
        const nbp_worker_process *each = &log->processes.items[at];
        ok = !json_array_append_new(
            processes, json_pack("[siIIIbbb]", each->command, each->id, (number)each->cpu_ns,
                                 (number)each->peak_bytes, (number)each->busy_ns, each->is_new,
                                 each->runs_this_python, each->is_forbidden));
    }
    json_t *whole = json_pack("[ibbooooo]", FORMAT, log->is_full, log->has_dropped_spans, codes,
                              frames, processes, times, spans);
    char *text = ok && whole ? json_dumps(whole, JSON_COMPACT) : NULL;
    json_decref(whole);
    return text;
}

/* Our number for each of theirs, which count from 1. 0 where the log had no room. */
typedef NBP_ARRAY(uint32_t) numbering;

typedef struct {
    nbp_worker_log *log;
    const char *host;
    int64_t offset_ns, sum_ns;
    numbering codes, frames, processes;
} receiver;

static bool number_next(numbering *numbers, uint32_t ours) {
    uint32_t *slot = nbp_array_push(numbers);
    if (slot) {
        *slot = ours;
    }
    return slot;
}

static uint32_t ours(const numbering *numbers, int theirs) {
    return theirs > 0 && (size_t)theirs <= numbers->count ? numbers->items[theirs - 1] : 0;
}

static bool is_amount(receiver *self, number amount) {
    return amount >= 0 && amount < MOST_NS && (self->sum_ns += amount) < MOST_SUM_NS;
}

static bool add_code(receiver *self, json_t *row) {
    nbp_worker_code code = {0};
    number shape;
    int is_own;
    if (json_unpack(row, "[ssIib!]", &code.name, &code.file, &shape, &code.first_line, &is_own)) {
        return false;
    }
    code.shape = (uint64_t)shape;
    code.is_own = is_own;
    return number_next(&self->codes, nbp_worker_log_code(self->log, code));
}

static bool add_frame(receiver *self, json_t *row) {
    nbp_worker_frame frame = {0};
    int parent, code, unit;
    if (json_unpack(row, "[iiiiii!]", &parent, &code, &unit, &frame.location.line,
                    &frame.location.column, &frame.location.end_column)) {
        return false;
    }
    frame.parent = ours(&self->frames, parent);
    frame.code = ours(&self->codes, code);
    frame.unit = (uint32_t)unit;
    return number_next(&self->frames,
                       frame.code ? nbp_worker_log_frame(self->log, frame) : frame.parent);
}

static bool add_process(receiver *self, json_t *row) {
    const char *command;
    number cpu_ns, peak_bytes, busy_ns;
    int id, is_new, runs_this_python, is_forbidden;
    if (json_unpack(row, "[siIIIbbb!]", &command, &id, &cpu_ns, &peak_bytes, &busy_ns, &is_new,
                    &runs_this_python, &is_forbidden) ||
        id <= 0 || !is_amount(self, cpu_ns) || !is_amount(self, peak_bytes) ||
        !is_amount(self, busy_ns)) {
        return false;
    }
    nbp_worker_process process = {command, self->host,       id,
                                  cpu_ns,  peak_bytes,       busy_ns,
                                  is_new,  runs_this_python, is_forbidden};
    return number_next(&self->processes, nbp_worker_log_process(self->log, process));
}

static bool read_time(receiver *self, json_t *row, nbp_worker_time *time) {
    int process, frame;
    number ns, thread_id, start_ns;
    if (json_unpack(row, "[iiIII!]", &process, &frame, &ns, &thread_id, &start_ns) ||
        !is_amount(self, ns) || start_ns < 0 || start_ns >= MOST_NS) {
        return false;
    }
    *time = (nbp_worker_time){ours(&self->processes, process), ours(&self->frames, frame), ns,
                              thread_id, start_ns + self->offset_ns};
    return true;
}

static bool add_time(receiver *self, json_t *row) {
    nbp_worker_time time;
    bool ok = read_time(self, row, &time);
    if (ok && time.process && time.frame) {
        nbp_worker_log_time(self->log, time.process, time.frame, time.ns);
    }
    return ok;
}

static bool add_span(receiver *self, json_t *row) {
    nbp_worker_time span;
    bool ok = read_time(self, row, &span);
    if (ok && span.process && span.frame && span.start_ns + span.ns > 0) {
        span.ns += span.start_ns < 0 ? span.start_ns : 0;
        span.start_ns = span.start_ns < 0 ? 0 : span.start_ns;
        nbp_worker_log_span(self->log, 0, span);
    }
    return ok;
}

bool nbp_worker_log_add(nbp_worker_log *log, const char *text, const char *host, int64_t offset_ns,
                        nbp_error *error) {
    static bool (*const adders[])(receiver *, json_t *) = {add_code, add_frame, add_process,
                                                           add_time, add_span};
    json_error_t cause;
    json_t *whole = nbp_json_load(text, strlen(text), 0, &cause, error), *tables[NBP_COUNT(adders)];
    int format, is_full, has_dropped_spans;
    bool ok = whole &&
              !json_unpack(whole, "[ibbooooo!]", &format, &is_full, &has_dropped_spans, &tables[0],
                           &tables[1], &tables[2], &tables[3], &tables[4]) &&
              format == FORMAT;
    log->is_full |= ok && is_full;
    log->has_dropped_spans |= ok && has_dropped_spans;
    receiver self = {.log = log, .host = host, .offset_ns = offset_ns};
    for (size_t table = 0; ok && table < NBP_COUNT(adders); table++) {
        for (size_t at = 0; ok && at < json_array_size(tables[table]); at++) {
            ok = adders[table](&self, json_array_get(tables[table], at));
        }
    }
    nbp_array_free(&self.codes);
    nbp_array_free(&self.frames);
    nbp_array_free(&self.processes);
    json_decref(whole);
    return ok || nbp_fail(error, NBP_ERROR_VALUE,
                          "its answer is damaged, or comes from another release of nbprof");
}
