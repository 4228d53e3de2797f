/* One watched process: what program it runs, what it is doing, and the time that follows from it.
 *
 * One thread at a time; no GIL. Times count from the start of the watch. */
#ifndef NBP_TRACER_WORKERS_PYTHON_WORKER_H
#define NBP_TRACER_WORKERS_PYTHON_WORKER_H

#include "tracer/workers/python/worker_reader.h"

#include "tracer/linux/mappings.h"
#include "tracer/linux/process.h"
#include "tracer/sampling/sighting.h"

/* What all workers of one watch share. */
typedef struct {
    nbp_worker_reader reader;
    nbp_mapped_file interpreter; /* Python's executable or library, found on first need */
    uint64_t own_stack_address;
    bool reads_stacks;
} nbp_worker_tools;

typedef struct {
    int id;
    uint32_t row; /* its process in the log */
    nbp_process_status status;
    uint64_t pool; /* equal for the workers of one pool: they have one parent and one command */
    const char *program; /* its name, without folder and arguments. NULL until it is first read */
    nbp_worker_python python;
    bool is_readable, awaits_fork_point, has_ended;
    bool is_helper;       /* a resource tracker, which pools start and nothing waits for */
    bool may_have_forked; /* it has run since its children were last listed */
    bool is_background;   /* it was at work before the profile, and has been ever since */
    unsigned looks;       /* how often it has been read since its last exec */
    int64_t cpu_ns, earlier_cpu_ns, earlier_reaped_cpu_ns, earlier_peak_bytes;
    int64_t looked_ns, credited_ns;

    /* As of the latest look: of its thread with the strongest claim. */
    nbp_worker_claim claim;
    nbp_worker_activity activity;
    uint32_t blamed;
    bool runs_task;
    bool awaits_another;          /* as a shell does for its command, or `grep` for its input */
    unsigned sleep_readings_left; /* until Linux has said why it sleeps */
    const char *task;             /* as in nbp_worker_wait */
} nbp_worker;

/* Its time counts from `since_ns`. Returns false if it is gone, or if the log is full. This only
 * notes where it stands. The rest is read by nbp_worker_read_first, or else by the first look. */
bool nbp_worker_begin(nbp_worker *worker, nbp_worker_tools *tools, int id, bool is_new,
                      int64_t since_ns);

void nbp_worker_read_first(nbp_worker *worker, nbp_worker_tools *tools);

/* Returns whether it had run since the last look. If not, the look took next to no time. */
bool nbp_worker_look(nbp_worker *worker, nbp_worker_tools *tools, int64_t now_ns);

/* Gives the latest look the time up to `end_ns`, and takes the last readings. */
void nbp_worker_finish(nbp_worker *worker, nbp_worker_tools *tools, int64_t end_ns);

#endif
