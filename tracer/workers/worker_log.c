#include "tracer/workers/worker_log.h"

#include "base/keyed.h"

#include <string.h>

enum {
    MOST_CODES = 1 << 16,
    MOST_FRAMES = 1 << 17,
    MOST_PROCESSES = 1 << 16,
    MOST_TIMES = 1 << 17,
};

static size_t limit(const nbp_worker_log *log, size_t usual) {
    return log->is_small ? usual / 16 : usual;
}

uint64_t nbp_code_shape(const char *qualified_name, int32_t first_line, const uint8_t *line_table,
                        size_t line_table_bytes) {
    uint64_t shape = (uint32_t)first_line;
    for (; *qualified_name; qualified_name++) {
        shape = nbp_map_mix(shape, (unsigned char)*qualified_name);
    }
    for (size_t at = 0; at < line_table_bytes; at++) {
        shape = nbp_map_mix(shape, line_table[at]);
    }
    return shape >> 1; /* so that it fits a signed integer */
}

uint64_t nbp_exact_shape(uint64_t shape, uint64_t fingerprint) {
    return fingerprint ? nbp_map_mix(shape, fingerprint) >> 1 : shape;
}

const char *nbp_worker_log_keep(nbp_worker_log *log, const char *string) {
    const char *kept = nbp_names_keep_utf8(&log->names, string);
    return kept ? kept : "";
}

uint32_t nbp_worker_log_code(nbp_worker_log *log, nbp_worker_code code) {
    nbp_worker_code *added =
        log->codes.count < limit(log, MOST_CODES) ? nbp_array_push(&log->codes) : NULL;
    if (!added) {
        log->is_full = true;
        return 0;
    }
    *added = code;
    added->name = nbp_worker_log_keep(log, code.name);
    added->file = nbp_worker_log_keep(log, code.file);
    added->is_pickled = strcmp(code.file, NBP_PICKLED_FILE) == 0;
    return (uint32_t)log->codes.count;
}

uint32_t nbp_worker_log_process(nbp_worker_log *log, nbp_worker_process process) {
    nbp_worker_process *added =
        log->processes.count < limit(log, MOST_PROCESSES) ? nbp_array_push(&log->processes) : NULL;
    if (!added) {
        log->is_full = true;
        return 0;
    }
    *added = process;
    added->command = nbp_worker_log_keep(log, process.command);
    added->host = process.host ? nbp_worker_log_keep(log, process.host) : NULL;
    return (uint32_t)log->processes.count;
}

static uint64_t key_of(uint32_t parent, uint32_t code, uint32_t unit) {
    return nbp_map_mix(nbp_map_pair(parent, code), unit);
}

uint32_t nbp_worker_log_find(const nbp_worker_log *log, uint32_t parent, uint32_t code,
                             uint32_t unit) {
    return (uint32_t)nbp_map_get(&log->frame_index, key_of(parent, code, unit));
}

static bool is_own(const nbp_worker_log *log, uint32_t frame) {
    return frame && nbp_worker_code_of(log, frame)->is_own;
}

uint32_t nbp_worker_log_frame(nbp_worker_log *log, nbp_worker_frame frame) {
    uint32_t found = nbp_worker_log_find(log, frame.parent, frame.code, frame.unit);
    const nbp_worker_frame parent = *nbp_worker_frame_at(log, frame.parent);
    bool is_own_code = log->codes.items[frame.code - 1].is_own;
    /* A library's function that recurs around own code must not hide that code. */
    for (uint32_t above = frame.parent; above && !found && (is_own_code || !is_own(log, above));
         above = nbp_worker_frame_at(log, above)->parent) {
        const nbp_worker_frame *each = nbp_worker_frame_at(log, above);
        found = each->code == frame.code && each->unit == frame.unit ? above : 0;
    }
    if (found) {
        return found;
    }
    if (parent.depth >= NBP_MOST_WORKER_DEPTH && is_own_code) {
        frame.parent = parent.parent;
        return nbp_worker_log_frame(log, frame);
    }
    if (parent.depth >= NBP_MOST_WORKER_DEPTH) {
        return frame.parent;
    }
    nbp_worker_frame *added =
        log->frames.count < limit(log, MOST_FRAMES) ? nbp_array_push(&log->frames) : NULL;
    if (!added) {
        log->is_full = true;
        return frame.parent;
    }
    uint32_t number = (uint32_t)log->frames.count;
    *added = frame;
    added->depth = parent.depth + 1;
    added->blamed = is_own_code || is_own(log, frame.parent) ? number : parent.blamed;
    nbp_map_put(&log->frame_index, key_of(frame.parent, frame.code, frame.unit), number);
    return number;
}

void nbp_worker_log_time(nbp_worker_log *log, uint32_t process, uint32_t frame, int64_t ns) {
    uint64_t key = nbp_map_pair(process, frame);
    bool has_room = log->times.count < limit(log, MOST_TIMES) || nbp_map_get(&log->time_index, key);
    nbp_worker_time *sum = has_room ? nbp_keyed_item(&log->times, &log->time_index, key) : NULL;
    if (sum) {
        *sum = (nbp_worker_time){.process = process, .frame = frame, .ns = sum->ns + ns};
    }
    log->is_full |= !sum;
}

uint32_t nbp_worker_log_span(nbp_worker_log *log, uint32_t latest, nbp_worker_time span) {
    nbp_worker_time *last = latest ? &log->spans.items[latest - 1] : NULL;
    if (last && last->frame == span.frame && last->start_ns + last->ns == span.start_ns) {
        last->ns += span.ns;
        return latest;
    }
    nbp_worker_time *added =
        log->spans.count < log->most_spans ? nbp_array_push(&log->spans) : NULL;
    if (!added) {
        log->has_dropped_spans = log->most_spans;
        return 0;
    }
    *added = span;
    return (uint32_t)log->spans.count;
}

void nbp_worker_log_free(nbp_worker_log *log) {
    nbp_array_free(&log->codes);
    nbp_array_free(&log->frames);
    nbp_array_free(&log->processes);
    nbp_array_free(&log->times);
    nbp_array_free(&log->spans);
    nbp_map_free(&log->frame_index);
    nbp_map_free(&log->time_index);
    nbp_names_free(&log->names);
}
