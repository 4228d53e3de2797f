/* What a recording's two samplers do with each sample. They never take the GIL.
 *
 * One reads the stacks, for the whole run. It gives the causes and the inner lines, and under
 * --sample also both views. The other starts only when probes have become hot, and divides their
 * time. */
#ifndef NBP_TRACER_SAMPLING_PYTHON_SAMPLING_H
#define NBP_TRACER_SAMPLING_PYTHON_SAMPLING_H

#include "tracer/sampling/python/native_pool.h"

#include "tracer/causes/cause_tracer.h"
#include "tracer/lines/line_tracer.h"

/* The cell's thread was at `site` from `start_ns` to `end_ns`, on CLOCK_MONOTONIC. It is called on
 * the sampler's thread, and last on the one that stops it, without nbp_threads_lock. */
typedef void nbp_sample_listener(void *context, nbp_site site, int64_t start_ns, int64_t end_ns);

typedef struct {
    nbp_sample_listener *hear;
    void *context;
} nbp_listener;

/* Looks at the worker processes, once for each sample, without nbp_threads_lock. */
typedef nbp_worker_sighting nbp_worker_looker(void *context, uint32_t cell_frame);

typedef struct {
    nbp_line_tracer *lines; /* NULL without the line view */
    nbp_callees *callees;   /* NULL without the function view */
    nbp_cause_tracer causes;
    nbp_stack_reader reader;
    nbp_survey survey;
    nbp_native_pool native_pool;
    NBP_ARRAY(nbp_listener) listeners;
    nbp_worker_looker *look_at_workers; /* NULL under --no-workers */
    void *workers;

    /* A sample stands for the time that is nearer to it than to any other. So the latest one waits
     * here, under the lock, until its share of what follows is known. */
    NBP_ARRAY(nbp_sighting) latest;
    nbp_worker_sighting latest_workers;
    nbp_whereabouts cell;                 /* of the latest */
    int64_t credited_ticks, latest_ticks; /* both count from the start */
    int64_t credited_ns, latest_ns;       /* the same two, on CLOCK_MONOTONIC */
    int64_t cpu_ns, uncredited_cpu_ns;    /* of the process, without its samplers */

    /* Of the sampler for hot code. */
    PyInterpreterState *interpreter;
    uint64_t newest_state_id; /* as of the start */
    nbp_delay_watch delays;
    nbp_peek peek;
} nbp_sampling;

/* All its memory is the arena's. */
void nbp_sampling_init(nbp_sampling *sampling, nbp_chains *chains, const nbp_origins *origins,
                       nbp_arena *arena);

/* For a collector, as it opens. Returns false when memory runs out. */
bool nbp_sampling_listen(nbp_sampling *sampling, nbp_sample_listener *hear, void *context);

/* Under the GIL, on the cell's thread, once the collectors are open. */
void nbp_sampling_begin(nbp_sampling *sampling, bool has_probes);

/* These are nbp_sample_functions on an nbp_sampling. The first is for a system that lets no stack
 * be read. */
long nbp_sample_workers(void *sampling, int64_t weight_ticks);
long nbp_sample_stacks(void *sampling, int64_t weight_ticks);
long nbp_sample_hot_code(void *sampling, int64_t weight_ticks);

/* After the last nbp_sample_stacks of a recording that lasted `run_ticks`. */
void nbp_sampling_finish(nbp_sampling *sampling, int64_t run_ticks);

#endif
