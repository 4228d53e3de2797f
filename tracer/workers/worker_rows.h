/* Turns the workers' log into rows of a profile, once its other rows are there. One thread, no GIL.
 *
 * The functions return false when memory runs out. */
#ifndef NBP_TRACER_WORKERS_WORKER_ROWS_H
#define NBP_TRACER_WORKERS_WORKER_ROWS_H

#include "tracer/lines/sources.h"
#include "tracer/profile/figures.h"
#include "tracer/texts/running_cell.h"
#include "tracer/workers/worker_log.h"

typedef struct {
    const nbp_worker_log *log;
    const nbp_sources *sources;
    /* For each code of the log, from index 0: the plan of its twin in this process, or NULL. */
    const nbp_plan **plans;
    const nbp_running_cell *cell; /* NULL where the cell's code has plans */
} nbp_worker_results;

/* A frame's code, as this profile knows it. */
typedef struct {
    const char *name, *file;
    const nbp_plan *plan;
    int64_t line;
    bool is_own;
} nbp_worker_function;

nbp_worker_function nbp_worker_function_of(const nbp_worker_results *results, uint32_t frame);

/* A frame's line, with the profile's strings. Its file is NULL for a library's frame. A line that
 * is not traced has no source yet, and Python's number. */
nbp_source_row nbp_worker_line_of(nbp_profile *profile, const nbp_worker_results *results,
                                  uint32_t number);

/* `workers`: the processes that began or ran. */
bool nbp_worker_rows_add_processes(nbp_profile *profile, const nbp_worker_log *log);

/* `worker_ns` on lines and inner lines. It adds the inner lines that only workers ran. */
bool nbp_worker_rows_add_lines(nbp_profile *profile, const nbp_worker_results *results);

/* The figures of a row that this process never entered. */
static inline void nbp_set_never_entered(nbp_figures *figures) {
    figures->self_ns = figures->total_ns = figures->error_ns = figures->worker_ns = 0;
}

#endif
