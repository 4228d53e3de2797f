#include "tracer/workers/python/worker_reader.h"

#include "tracer/recording/clock.h"

enum {
    MOST_READING_NS = 100000000,
    MOST_ATTEMPTS = 3,
};

bool nbp_worker_python_is_at(int process_id, intptr_t shift) {
    nbp_peek peek = {.process_id = process_id, .shift = shift};
    PyTypeObject type;
    errno = 0;
    return nbp_peek_read_alone(&peek, nbp_peek_static(&peek, &PyCode_Type), &type, sizeof type) &&
           type.ob_base.ob_base.ob_type == nbp_peek_static(&peek, &PyType_Type) &&
           type.tp_name == nbp_peek_static(&peek, PyCode_Type.tp_name);
}

static bool is_same_frame(nbp_frame one, nbp_frame other) {
    return one.code == other.code && one.unit == other.unit;
}

/* The part of `reader->stack` that holds a thread's frames. */
typedef struct {
    nbp_known_frame *first, *end;
    bool is_whole; /* it reaches the thread's outermost frame */
} reading;

static reading walk(nbp_worker_reader *reader, nbp_stack *stack) {
    reading read = {.end = reader->stack + NBP_MOST_WORKER_FRAMES};
    nbp_frame frame;
    for (read.first = read.end; read.first > reader->stack && stack->next(stack, &frame);) {
        *--read.first = (nbp_known_frame){frame, NULL};
    }
    read.is_whole = !stack->is_torn && !stack->position;
    return read;
}

static void drop_inherited(reading *read, const nbp_worker_python *python) {
    for (size_t at = 0; at < python->fork_point.count && read->first < read->end &&
                        is_same_frame(read->first->raw, python->fork_point.items[at]);
         at++) {
        read->first++;
    }
}

/* Each code object takes a system call to read, so a library's frames that have stayed on the stack
 * are not read again. Own code is: cloudpickle frees it after each task. */
static void find_codes(nbp_worker_reader *reader, reading *read, const nbp_worker_thread *thread) {
    for (size_t at = 0; at < thread->known.count && read->first + at < read->end; at++) {
        const nbp_known_frame *known = &thread->known.items[at];
        if (!is_same_frame(known->raw, read->first[at].raw) || nbp_code_is_own(known->code)) {
            break;
        }
        read->first[at].code = known->code;
    }
    for (nbp_known_frame *frame = read->end; frame > read->first;) {
        frame--;
        if (frame + 1 < read->end && frame[1].raw.code == frame->raw.code) {
            frame->code = frame[1].code;
        } else if (!frame->code && nbp_monotonic_ns() < reader->deadline_ns) {
            frame->code = nbp_code_table_find(&reader->codes, &reader->peek, frame->raw.code, NULL);
        }
        if (!frame->code) {
            read->first = frame + 1;
            read->is_whole = false;
        }
    }
    /* A generator that yields forgets its caller. */
    read->is_whole &= read->first == read->end || !read->first->code->is_resumable;
}

static void remember(nbp_worker_thread *thread, const reading *read) {
    thread->known.count = 0;
    thread->runs_task = thread->is_of_pool = false;
    for (const nbp_known_frame *frame = read->first; frame < read->end; frame++) {
        thread->is_of_pool |= nbp_role_is_of_pool(frame->code->role);
        thread->runs_task |= frame->code->role == NBP_ROLE_RUNS_TASK;
        nbp_known_frame *kept = nbp_array_push(&thread->known);
        if (!kept) {
            return;
        }
        *kept = *frame;
    }
}

/* Leaves out how the process was forked and how it takes its tasks, but not the innermost frame. */
static void drop_launcher(reading *read) {
    for (nbp_known_frame *frame = read->first; frame < read->end; frame++) {
        read->first = frame->code->role == NBP_ROLE_RUNS_WORKER ? frame : read->first;
    }
    while (read->first + 1 < read->end && !nbp_code_is_own(read->first->code) &&
           (read->first->code->role == NBP_ROLE_LAUNCHES ||
            read->first->code->role == NBP_ROLE_RUNS_WORKER ||
            read->first->code->role == NBP_ROLE_POOLS ||
            read->first->code->role == NBP_ROLE_RUNS_TASK ||
            read->first->code->origin == NBP_ORIGIN_MACHINERY)) {
        read->first++;
    }
}

/* Once the log is full, the line table is hashed in vain for each frame, so that has a deadline. */
static uint32_t logged_code(const nbp_worker_reader *reader, nbp_code_info *code) {
    nbp_worker_log *log = reader->log;
    if (!code->function && nbp_monotonic_ns() < reader->deadline_ns) {
        uint64_t shape =
            nbp_code_shape(code->name, code->first_line, code->line_table, code->line_table_bytes);
        code->function = nbp_worker_log_code(
            log, (nbp_worker_code){.name = code->name,
                                   .file = code->file,
                                   .shape = nbp_exact_shape(shape, code->fingerprint),
                                   .first_line = code->first_line,
                                   .is_own = nbp_code_is_own(code)});
    }
    return code->function;
}

static uint32_t under_way_in(const nbp_code_info *code, const nbp_worker_frame *parent) {
    if (nbp_code_is_own(code) || code->role == NBP_ROLE_RUNS_TASK) {
        return parent->under_way & NBP_IN_START;
    }
    return parent->under_way | (nbp_role_is_of_pool(code->role) ? NBP_IN_POOL : 0) |
           (code->role == NBP_ROLE_TRANSFERS ? NBP_IN_TRANSFER : 0) |
           (code->role == NBP_ROLE_IMPORTS && !parent->blamed ? NBP_IN_START : 0);
}

static uint32_t log_frame(nbp_worker_reader *reader, uint32_t parent, const nbp_known_frame *read) {
    nbp_worker_log *log = reader->log;
    nbp_code_info *code = read->code;
    const nbp_worker_frame *caller = nbp_worker_frame_at(log, parent);
    bool is_own = nbp_code_is_own(code);
    /* A worker's start is one frame, or the libraries' imports would fill the log. */
    bool is_in_start = caller->under_way & NBP_IN_START && !caller->blamed;
    bool is_left_out = is_own ? nbp_code_is_starting(code, read->raw.unit)
                              : is_in_start || code->origin == NBP_ORIGIN_MACHINERY;
    nbp_worker_frame frame = {.parent = parent,
                              .code = is_left_out ? 0 : logged_code(reader, code),
                              .unit = is_own ? (uint32_t)Py_MIN(read->raw.unit, UINT32_MAX) : 0,
                              .under_way = under_way_in(code, caller)};
    if (!frame.code) {
        return parent;
    }
    log->codes.items[frame.code - 1].last_caller = parent;
    uint32_t found = nbp_worker_log_find(log, parent, frame.code, frame.unit);
    if (found || nbp_monotonic_ns() >= reader->deadline_ns) {
        return found ? found : parent;
    }
    frame.location = code->line_table_bytes
                         ? nbp_location_of(code->line_table, code->line_table_bytes,
                                           code->first_line, frame.unit)
                         : (nbp_location){code->first_line, -1, -1};
    return nbp_worker_log_frame(log, frame);
}

/* Returns false if another attempt may do better. */
static bool read_stack(nbp_worker_reader *reader, const nbp_worker_python *python,
                       nbp_worker_thread *thread, nbp_stack *stack, bool is_last_attempt) {
    reading read = walk(reader, stack);
    uintptr_t position =
        read.first < read.end ? (uintptr_t)read.end[-1].raw.code + read.end[-1].raw.unit : 0;
    thread->has_moved |= position != thread->position;
    thread->position = position;
    if (read.is_whole && thread->id == python->process_id) {
        drop_inherited(&read, python);
    }
    find_codes(reader, &read, thread);
    uint32_t frame = 0;
    if (read.is_whole) {
        remember(thread, &read);
    } else if (read.first < read.end && read.first->code->function) {
        /* Its innermost frames still say which line runs. To discard them would count against
         * generators and short calls, which tear most often. */
        frame = reader->log->codes.items[read.first->code->function - 1].last_caller;
    } else if (read.first == read.end || !is_last_attempt) {
        return false;
    }
    if (!frame) {
        drop_launcher(&read);
    }
    for (const nbp_known_frame *each = read.first; each < read.end; each++) {
        frame = log_frame(reader, frame, each);
    }
    thread->frame = frame;
    return true;
}

static nbp_worker_thread *thread_of(nbp_worker_python *python, const nbp_peeked_stack *peeked) {
    for (size_t at = 0; at < python->threads.count; at++) {
        nbp_worker_thread *thread = &python->threads.items[at];
        if (thread->state_id == peeked->id && thread->id == peeked->native_id) {
            return thread;
        }
    }
    nbp_worker_thread *added = nbp_array_push(&python->threads);
    if (added) {
        *added = (nbp_worker_thread){.state_id = peeked->id, .id = peeked->native_id};
    }
    return added;
}

static void drop_unlisted(nbp_worker_python *python) {
    size_t kept = 0;
    for (size_t at = 0; at < python->threads.count; at++) {
        nbp_worker_thread *thread = &python->threads.items[at];
        if (thread->is_listed) {
            python->threads.items[kept++] = *thread;
        } else {
            nbp_array_free(&thread->known);
        }
    }
    python->threads.count = kept;
}

static void unlist_all(nbp_worker_python *python) {
    for (size_t at = 0; at < python->threads.count; at++) {
        python->threads.items[at].is_listed = python->threads.items[at].has_moved = false;
    }
}

bool nbp_worker_reader_read(nbp_worker_reader *reader, nbp_worker_python *python) {
    nbp_peek *peek = &reader->peek;
    nbp_peek_aim(peek, python->process_id, python->shift);
    reader->deadline_ns = nbp_monotonic_ns() + MOST_READING_NS;
    reader->codes.of_process = (uint64_t)python->process_id;
    unlist_all(python);
    const void *state = NULL;
    bool is_readable = nbp_frames_peek_first_state(peek, &state);
    /* The newest state is first. Requiring the ids to fall keeps the walk from going in a circle.
     */
    uint64_t below_id = UINT64_MAX;
    for (int left = NBP_MOST_WORKER_THREADS;
         state && left && nbp_monotonic_ns() < reader->deadline_ns; left--) {
        nbp_peeked_stack peeked;
        nbp_frames_peek(&peeked, peek, state);
        nbp_worker_thread *thread =
            peeked.id && peeked.id < below_id ? thread_of(python, &peeked) : NULL;
        if (!thread) {
            break;
        }
        thread->is_listed = true;
        reader->has_seen_jit |= peeked.is_in_jit;
        below_id = peeked.id;
        const void *next_state = peeked.next_state;
        for (int attempt = 1; attempt <= MOST_ATTEMPTS; attempt++) {
            peeked.frames_left = (size_t)NBP_MOST_WORKER_FRAMES * 2;
            if (read_stack(reader, python, thread, &peeked.stack, attempt == MOST_ATTEMPTS)) {
                break;
            }
            nbp_peek_aim(peek, python->process_id, python->shift);
            nbp_frames_peek(&peeked, peek, state);
        }
        state = next_state;
    }
    drop_unlisted(python);
    return is_readable;
}

void nbp_worker_python_clear(nbp_worker_python *python) {
    unlist_all(python);
    drop_unlisted(python);
    nbp_array_free(&python->threads);
    nbp_array_free(&python->fork_point);
}
