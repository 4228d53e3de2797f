/* All that was seen of the worker processes, as plain data of bounded size.
 *
 * No lock and no GIL. A zeroed one is empty. Everything is numbered from 1, and 0 is none. */
#ifndef NBP_TRACER_WORKERS_WORKER_LOG_H
#define NBP_TRACER_WORKERS_WORKER_LOG_H

#include "base/array.h"
#include "base/names.h"
#include "tracer/cpython/locations.h"

enum {
    NBP_MOST_WORKER_DEPTH = 128 /* deeper own frames become siblings at this depth */
};

/* The file that cloudpickle gives to the code that it carries. */
#define NBP_PICKLED_FILE "<dynamic-code>"

typedef struct {
    const char *name, *file;
    uint64_t shape; /* see nbp_code_shape */
    int32_t first_line;
    bool is_own; /* pickled code counts as own until its rows are made */
    bool is_pickled;
    uint32_t last_caller; /* the frame that was last seen to call it */
} nbp_worker_code;

/* What is under way in a frame, or in its callers. */
enum {
    NBP_IN_POOL = 1,     /* a library that runs workers, below any own code */
    NBP_IN_TRANSFER = 2, /* the part of it that pickles and sends */
    NBP_IN_START = 4,    /* an import that no own code asked for */
};

/* A frame stands for the stack that ends in it. A parent stands before its children. */
typedef struct {
    uint32_t parent, code;
    uint32_t unit;         /* of own code alone, like `location` */
    nbp_location location; /* as Python numbers the lines */
    uint32_t under_way;
    /* nbp_worker_log_frame sets these. `blamed` is the stack up to its innermost own frame and
     * that one's callee, or 0 if it has no own code. */
    uint32_t blamed, depth;
} nbp_worker_frame;

typedef struct {
    const char *command;
    const char *host; /* NULL for a descendant of this process */
    int id;
    int64_t cpu_ns, peak_bytes; /* both during the profile */
    int64_t busy_ns;            /* in which it had a thread that was not idle */
    bool is_new;                /* it began during the profile */
    bool runs_this_python, is_forbidden;
} nbp_worker_process;

/* Time that one process spent in one stack. As a span, it is one stretch of one thread. */
typedef struct {
    uint32_t process, frame;
    int64_t ns;
    int64_t thread_id, start_ns; /* of a span alone. It counts from the profile's start */
} nbp_worker_time;

typedef struct {
    NBP_ARRAY(nbp_worker_code) codes;
    NBP_ARRAY(nbp_worker_frame) frames;
    NBP_ARRAY(nbp_worker_process) processes;
    NBP_ARRAY(nbp_worker_time) times, spans;
    nbp_map frame_index, time_index;
    nbp_names names;
    size_t most_spans;
    bool is_small;         /* it holds a few megabytes at most */
    int64_t unseen_cpu_ns; /* that descendants used after their last sample, or without any */
    bool is_full, has_dropped_spans;
} nbp_worker_log;

/* What two copies of one code object agree in, in whatever process and under whatever file name. */
uint64_t nbp_code_shape(const char *qualified_name, int32_t first_line, const uint8_t *line_table,
                        size_t line_table_bytes);

/* The same with a fingerprint of the instructions, unless that is 0. Pickled code has this shape,
 * since it has no file name to tell two versions of a function apart. */
uint64_t nbp_exact_shape(uint64_t shape, uint64_t fingerprint);

/* The log's own copy of `string`, made valid UTF-8. "" when memory runs out. */
const char *nbp_worker_log_keep(nbp_worker_log *log, const char *string);

/* These two copy the strings, and return 0 when there is no room. */
uint32_t nbp_worker_log_code(nbp_worker_log *log, nbp_worker_code code);
uint32_t nbp_worker_log_process(nbp_worker_log *log, nbp_worker_process process);

/* 0 if there is no such frame yet. */
uint32_t nbp_worker_log_find(const nbp_worker_log *log, uint32_t parent, uint32_t code,
                             uint32_t unit);

/* Adds a frame, and returns its number. A recursive call gets the number of the same frame further
 * up its stack. When the log is full, a new frame gets its parent's. */
uint32_t nbp_worker_log_frame(nbp_worker_log *log, nbp_worker_frame frame);

void nbp_worker_log_time(nbp_worker_log *log, uint32_t process, uint32_t frame, int64_t ns);

/* Lengthens the thread's `latest` span if `span` continues it. Returns its latest span now. */
uint32_t nbp_worker_log_span(nbp_worker_log *log, uint32_t latest, nbp_worker_time span);

void nbp_worker_log_free(nbp_worker_log *log);

static inline const nbp_worker_frame *nbp_worker_frame_at(const nbp_worker_log *log,
                                                          uint32_t frame) {
    static const nbp_worker_frame none = {0};
    return frame ? &log->frames.items[frame - 1] : &none;
}

static inline nbp_worker_code *nbp_worker_code_of(const nbp_worker_log *log, uint32_t frame) {
    return &log->codes.items[log->frames.items[frame - 1].code - 1];
}

#endif
