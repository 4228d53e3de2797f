#include "tracer/workers/python/worker.h"

#include "tracer/workers/python/fork_point.h"

enum {
    COMMAND_BYTES = 1024,
    /* A thread that waited, and has not moved, may have woken inside the same native call. */
    STILL_READINGS_PER_CHECK = 8,
    LOOKS_PER_PEAK = 16,
    /* A program may load Python at any time, as one that embeds it does. */
    EAGER_LOOKS = 8,
    MOST_SLEEP_READINGS = 32, /* some systems never say */
    NOT_READ = -1,
};

static nbp_worker_process *row_of(const nbp_worker *worker, const nbp_worker_tools *tools) {
    return &tools->reader.log->processes.items[worker->row - 1];
}

static void read_command(nbp_worker *worker, nbp_worker_tools *tools) {
    char command[COMMAND_BYTES];
    nbp_process_command(worker->id, command, sizeof command);
    if (*command) {
        row_of(worker, tools)->command = nbp_worker_log_keep(tools->reader.log, command);
    }
    worker->pool = (uint64_t)worker->status.parent_id;
    for (const char *at = command; *at; at++) {
        bool is_digit = *at >= '0' && *at <= '9'; /* as of a pipe's number, or a worker's */
        worker->pool = is_digit ? worker->pool : nbp_map_mix(worker->pool, (unsigned char)*at);
    }
    worker->is_helper = strstr(command, ".resource_tracker import main");
    command[strcspn(command, " ")] = '\0';
    const char *slash = strrchr(command, '/');
    worker->program = nbp_worker_log_keep(tools->reader.log, slash ? slash + 1 : command);
}

static void find_python(nbp_worker *worker, nbp_worker_tools *tools) {
    bool is_our_copy =
        worker->id == getpid() ||
        (worker->status.is_fork && worker->status.stack_address == tools->own_stack_address);
    if (!is_our_copy && !tools->interpreter.inode &&
        !nbp_mapped_file_at(&PyCode_Type, &tools->interpreter)) {
        return;
    }
    nbp_mapped_file theirs = tools->interpreter;
    bool has_python = is_our_copy || nbp_mapped_file_find(worker->id, &theirs);
    worker->python.process_id = worker->id;
    worker->python.shift = (intptr_t)(theirs.start - tools->interpreter.start);
    worker->is_readable = has_python && nbp_worker_python_is_at(worker->id, worker->python.shift);
    worker->awaits_fork_point = is_our_copy && worker->id != getpid();
    nbp_worker_process *row = row_of(worker, tools);
    row->is_forbidden =
        !worker->is_readable && (errno == EPERM || errno == EACCES || errno == ENOSYS);
    row->runs_this_python = has_python;
}

/* A copy that was forked before nbprof was loaded has none, and neither has one made by vfork. */
static void read_fork_point(nbp_worker *worker) {
    nbp_peek peek = {.process_id = worker->id};
    nbp_fork_point point;
    if (!nbp_peek_read_alone(&peek, &nbp_own_fork_point, &point, sizeof point) ||
        point.process_id != worker->id) {
        return;
    }
    worker->awaits_fork_point = false;
    for (size_t at = 0; at < Py_MIN(point.count, NBP_MOST_INHERITED_FRAMES); at++) {
        nbp_frame *kept = nbp_array_push(&worker->python.fork_point);
        if (kept) {
            *kept = point.frames[at];
        }
    }
}

static nbp_worker_claim claim_of(const nbp_worker_thread *thread, const nbp_worker_log *log) {
    const nbp_worker_frame *frame = nbp_worker_frame_at(log, thread->frame);
    if (thread->state == NBP_STATE_RUNNABLE) {
        return NBP_WORKER_WORKS;
    }
    if (thread->state == NBP_STATE_UNKNOWN || !frame->blamed) {
        return NBP_WORKER_IDLES;
    }
    return frame->under_way & NBP_IN_POOL ? NBP_WORKER_WAITS : NBP_WORKER_WORKS;
}

/* While a task runs, a pool's other threads mostly queue for the GIL, which looks like work. */
static bool has_work(const nbp_worker *worker, const nbp_worker_thread *thread,
                     const nbp_worker_log *log) {
    bool keeps_house = thread->is_of_pool && !thread->runs_task &&
                       !nbp_worker_frame_at(log, thread->frame)->blamed;
    return thread->frame && !worker->is_helper && !(keeps_house && worker->runs_task) &&
           claim_of(thread, log) != NBP_WORKER_IDLES;
}

/* Gives the time up to `until_ns` to what the latest look saw. A look stands for the time from
 * halfway since the one before it to halfway to the next. */
static void credit(nbp_worker *worker, nbp_worker_tools *tools, int64_t until_ns) {
    nbp_worker_log *log = tools->reader.log;
    int64_t ns = until_ns - worker->credited_ns;
    if (ns <= 0) {
        return;
    }
    for (size_t at = 0; at < worker->python.threads.count; at++) {
        nbp_worker_thread *thread = &worker->python.threads.items[at];
        if (has_work(worker, thread, log)) {
            nbp_worker_log_time(log, worker->row, thread->frame, ns);
            thread->span = nbp_worker_log_span(
                log, thread->span,
                (nbp_worker_time){worker->row, thread->frame, ns, thread->id, worker->credited_ns});
        }
    }
    row_of(worker, tools)->busy_ns += worker->claim == NBP_WORKER_WORKS ? ns : 0;
    worker->credited_ns = until_ns;
}

/* Just after a fork, the interpreter still lists the parent's threads. Those have no state. */
static void read_state(const nbp_worker *worker, nbp_worker_thread *thread) {
    if (thread->id == worker->id) {
        thread->state = worker->status.is_runnable ? NBP_STATE_RUNNABLE : NBP_STATE_ASLEEP;
    } else if (thread->has_moved || thread->state == NBP_STATE_RUNNABLE ||
               ++thread->still_readings % STILL_READINGS_PER_CHECK == 0) {
        thread->state = nbp_thread_status_state_in(worker->id, thread->id);
    }
}

/* Of two threads with one claim, a task's comes before one that only keeps house, as dask's do. */
static int rank_of(nbp_worker_claim claim, const nbp_worker_thread *thread,
                   const nbp_worker_frame *frame) {
    int role = frame->blamed ? 2 : thread->runs_task;
    return claim == NBP_WORKER_IDLES ? 0 : (int)claim * 3 + role;
}

static void read_threads(nbp_worker *worker, const nbp_worker_log *log) {
    bool is_starting = worker->status.is_runnable && !worker->python.threads.count;
    worker->claim = is_starting ? NBP_WORKER_WORKS : NBP_WORKER_IDLES;
    worker->activity = is_starting ? NBP_WORKERS_START : NBP_WORKERS_RUN;
    size_t count = worker->python.threads.count;
    int best = 0;
    worker->runs_task = false;
    for (size_t step = 0; step < count; step++) {
        nbp_worker_thread *thread = &worker->python.threads.items[(worker->looks + step) % count];
        read_state(worker, thread);
        nbp_worker_claim claim = claim_of(thread, log);
        const nbp_worker_frame *frame = nbp_worker_frame_at(log, thread->frame);
        if (rank_of(claim, thread, frame) > best) {
            best = rank_of(claim, thread, frame);
            bool transfers = frame->under_way & NBP_IN_TRANSFER && claim == NBP_WORKER_WORKS;
            worker->claim = claim;
            worker->runs_task = thread->runs_task;
            worker->blamed = frame->blamed;
            worker->activity = !thread->frame || frame->under_way & NBP_IN_START ? NBP_WORKERS_START
                               : transfers ? NBP_WORKERS_PICKLE
                                           : NBP_WORKERS_RUN;
            bool is_in_library = worker->activity == NBP_WORKERS_RUN && !frame->blamed;
            const char *name = is_in_library ? nbp_worker_code_of(log, thread->frame)->name : NULL;
            worker->task = name && *name != '<' ? name : NULL;
        }
    }
}

/* Linux keeps a peak for the process's whole life, which is the profile's only if it has risen. */
static void read_peak(const nbp_worker *worker, const nbp_worker_tools *tools) {
    int64_t peak_bytes = nbp_process_peak_bytes(worker->id);
    nbp_worker_process *row = row_of(worker, tools);
    if (worker->earlier_peak_bytes != NOT_READ && peak_bytes > worker->earlier_peak_bytes) {
        row->peak_bytes = Py_MAX(row->peak_bytes, peak_bytes);
    }
}

static void read_sleep(nbp_worker *worker) {
    if (worker->sleep_readings_left) {
        nbp_sleep found = nbp_process_sleep(worker->id);
        worker->awaits_another = found == NBP_SLEEP_FOR_PROCESS;
        worker->sleep_readings_left =
            found == NBP_SLEEP_UNKNOWN ? worker->sleep_readings_left - 1 : 0;
    }
}

static void read_process(nbp_worker *worker, nbp_worker_tools *tools, bool uses_cores) {
    unsigned looks = ++worker->looks;
    bool is_due = looks <= EAGER_LOOKS || !(looks & (looks - 1));
    nbp_worker_process *row = row_of(worker, tools);
    row->peak_bytes = Py_MAX(row->peak_bytes, worker->status.resident_bytes);
    if (worker->earlier_peak_bytes == NOT_READ) {
        worker->earlier_peak_bytes = nbp_process_peak_bytes(worker->id);
    }
    if (looks <= 2) {
        read_command(worker, tools);
    }
    if (is_due && !worker->is_readable) {
        find_python(worker, tools);
    }
    if (is_due && worker->is_readable && worker->awaits_fork_point) {
        read_fork_point(worker);
    }
    if (looks % LOOKS_PER_PEAK == 0) {
        read_peak(worker, tools);
    }
    worker->blamed = 0;
    worker->task = NULL;
    if (worker->is_readable && tools->reads_stacks) {
        errno = 0;
        worker->is_readable = nbp_worker_reader_read(&tools->reader, &worker->python);
        row->is_forbidden = !worker->is_readable && errno == EPERM;
        read_threads(worker, tools->reader.log);
    } else {
        bool works = worker->status.is_runnable || (worker->status.thread_count > 1 && uses_cores);
        worker->claim = works         ? NBP_WORKER_WORKS
                        : row->is_new ? NBP_WORKER_WAITS
                                      : NBP_WORKER_IDLES;
        worker->activity = NBP_WORKERS_RUN;
        worker->task = row->runs_this_python || row->is_forbidden ? NULL : worker->program;
    }
    if (worker->is_helper) {
        worker->claim = NBP_WORKER_IDLES;
    }
    worker->awaits_another = false;
    worker->sleep_readings_left =
        worker->claim == NBP_WORKER_WAITS && !worker->blamed ? MOST_SLEEP_READINGS : 0;
    read_sleep(worker);
    /* Own code that is found waiting on a queue or a pipe awaits a task. A wait at a later look may
     * be that of a background job, as it reports its progress. */
    bool awaits_task = looks == 1 && worker->claim == NBP_WORKER_WAITS;
    worker->is_background &= worker->claim != NBP_WORKER_IDLES && !awaits_task;
}

bool nbp_worker_begin(nbp_worker *worker, nbp_worker_tools *tools, int id, bool is_new,
                      int64_t since_ns) {
    *worker = (nbp_worker){.id = id,
                           .may_have_forked = true,
                           .is_background = !is_new,
                           .cpu_ns = nbp_process_used_ns(id),
                           .looked_ns = since_ns,
                           .credited_ns = since_ns};
    if (worker->cpu_ns < 0 || !nbp_process_read(id, &worker->status)) {
        return false;
    }
    if (!is_new) {
        worker->earlier_cpu_ns = worker->cpu_ns;
        worker->earlier_reaped_cpu_ns = worker->status.reaped_cpu_ns;
        worker->earlier_peak_bytes = NOT_READ;
    }
    worker->row = nbp_worker_log_process(
        tools->reader.log, (nbp_worker_process){.command = "",
                                                .id = id,
                                                .cpu_ns = worker->cpu_ns - worker->earlier_cpu_ns,
                                                .is_new = is_new});
    return worker->row;
}

void nbp_worker_read_first(nbp_worker *worker, nbp_worker_tools *tools) {
    read_process(worker, tools, false);
}

static void forget_program(nbp_worker *worker) {
    nbp_worker_python_clear(&worker->python);
    worker->is_readable = false;
    worker->claim = NBP_WORKER_IDLES;
    worker->looks = 0;
}

/* Whether a process that slept at the start has woken since. Its clock alone cannot say: that
 * stands still while it waits for a core, and catches up only when it sleeps again or at a tick of
 * the scheduler. So ask after its stack was read, for its state first and its clock second. */
static bool has_woken(const nbp_worker *worker) {
    nbp_process_status status;
    return !nbp_process_read(worker->id, &status) || status.is_runnable ||
           nbp_process_used_ns(worker->id) != worker->earlier_cpu_ns;
}

bool nbp_worker_look(nbp_worker *worker, nbp_worker_tools *tools, int64_t now_ns) {
    int64_t interval_ns = now_ns - worker->looked_ns, cpu_ns = nbp_process_used_ns(worker->id);
    credit(worker, tools, now_ns - interval_ns / 2);
    worker->looked_ns = now_ns;
    int64_t used_ns = cpu_ns - worker->cpu_ns;
    /* The clock of a process that is on a core may lag by a tick of the scheduler. */
    if (!used_ns && !worker->status.is_runnable && worker->program) {
        read_sleep(worker);
        return false;
    }
    nbp_process_status status;
    if (used_ns < 0 || !nbp_process_read(worker->id, &status) ||
        status.start_time != worker->status.start_time) {
        forget_program(worker);
        return worker->has_ended = true;
    }
    nbp_worker_process *row = row_of(worker, tools);
    row->cpu_ns = cpu_ns - worker->earlier_cpu_ns;
    worker->cpu_ns = cpu_ns;
    worker->may_have_forked = true;
    if (!status.resident_bytes && !status.stack_address) { /* it has given up its memory */
        forget_program(worker);
        worker->status.is_runnable = !status.has_ended;
        worker->status.has_ended = status.has_ended;
        if (!worker->program) {
            read_command(worker, tools);
        }
        return true;
    }
    if (status.program != worker->status.program) {
        forget_program(worker);
        row->peak_bytes = worker->status.is_fork && !status.is_fork ? 0 : row->peak_bytes;
    }
    bool slept_unread = !worker->program && !worker->status.is_runnable;
    worker->status = status;
    read_process(worker, tools, used_ns > interval_ns / 4);
    if (worker->is_background && slept_unread) {
        worker->is_background = !has_woken(worker);
    }
    return true;
}

void nbp_worker_finish(nbp_worker *worker, nbp_worker_tools *tools, int64_t end_ns) {
    int64_t cpu_ns = nbp_process_used_ns(worker->id);
    worker->has_ended = cpu_ns < worker->cpu_ns;
    credit(worker, tools, worker->has_ended ? (worker->looked_ns + end_ns) / 2 : end_ns);
    nbp_worker_process *row = row_of(worker, tools);
    if (!worker->has_ended && cpu_ns > worker->earlier_cpu_ns) {
        row->cpu_ns = cpu_ns - worker->earlier_cpu_ns;
        read_peak(worker, tools);
        if (!worker->program) {
            read_command(worker, tools);
        }
    }
    forget_program(worker);
}
