/* Reads the Python stacks of another process that runs this same Python, without stopping it.
 *
 * All that it reads may be torn, freed or hostile. So it only copies, every walk has a bound, and
 * one reading has a time limit. One thread at a time; no GIL. */
#ifndef NBP_TRACER_WORKERS_PYTHON_WORKER_READER_H
#define NBP_TRACER_WORKERS_PYTHON_WORKER_READER_H

#include "tracer/sampling/python/code_table.h"

#include "tracer/cpython/frames.h"
#include "tracer/linux/thread_status.h"
#include "tracer/workers/worker_log.h"

enum {
    NBP_MOST_WORKER_FRAMES = 2048,
    NBP_MOST_WORKER_THREADS = 256,
};

typedef struct {
    nbp_frame raw;
    nbp_code_info *code;
} nbp_known_frame;

typedef struct {
    uint64_t state_id;
    long id;
    uint32_t frame;                   /* in the log; 0 while it has no frame of its own */
    bool has_moved;                   /* since the reading before */
    bool is_of_pool, runs_task;       /* by the roles on its stack */
    bool is_listed;                   /* by the latest reading */
    NBP_ARRAY(nbp_known_frame) known; /* its latest whole stack, outermost first */
    uintptr_t position;

    /* For whoever credits its time. */
    nbp_thread_state state;
    uint32_t span, still_readings;
} nbp_worker_thread;

/* The interpreter in one process. Zeroed but for the first two members, it has no threads. */
typedef struct {
    int process_id;
    intptr_t shift;                  /* as in nbp_peek */
    NBP_ARRAY(nbp_frame) fork_point; /* the frames that it inherited, outermost first */
    NBP_ARRAY(nbp_worker_thread) threads;
} nbp_worker_python;

typedef struct {
    nbp_worker_log *log;
    nbp_code_table codes;
    nbp_peek peek;
    int64_t deadline_ns;
    nbp_known_frame stack[NBP_MOST_WORKER_FRAMES]; /* filled from its end, so outermost first */
    bool has_seen_jit;
} nbp_worker_reader;

/* Whether that process has this Python `shift` bytes from where we have it. If not, errno is EPERM
 * or ENOSYS where the system forbids the reading. */
bool nbp_worker_python_is_at(int process_id, intptr_t shift);

/* Brings the threads up to date. A thread whose stack is torn keeps its frame. Returns false, and
 * leaves no thread, if the interpreter cannot be read at all. */
bool nbp_worker_reader_read(nbp_worker_reader *reader, nbp_worker_python *python);

/* Leaves it without threads and without a fork point. */
void nbp_worker_python_clear(nbp_worker_python *python);

#endif
