/* What the sampler does with each sample of a recording. It never takes the GIL. */
#ifndef NBP_TRACER_SAMPLING_PYTHON_SAMPLING_H
#define NBP_TRACER_SAMPLING_PYTHON_SAMPLING_H

#include "tracer/calls/python/sampled_calls.h"

#include "tracer/lines/line_tracer.h"

/* Where a sample saw one thread. 0 is nowhere. */
typedef struct {
    uint32_t chain, path;
} nbp_sighting;

typedef struct {
    nbp_line_tracer *lines;  /* NULL without the line view */
    nbp_sampled_calls calls; /* its callees are NULL without the function view */
    PyInterpreterState *interpreter;
    uint64_t cell_state_id, newest_state_id; /* as of the start */
    nbp_map last_seen;                       /* where each of those threads stood */
    /* Without probes, a sample stands for the time that is nearer to it than to any other. So the
     * latest one's sightings wait here until its share of what follows is known. */
    NBP_ARRAY(nbp_sighting) latest;
    int64_t credited_ticks, latest_ticks; /* both count from the start */
    nbp_delay_watch delays;
    nbp_peek peek;
} nbp_sampling;

/* All its memory is the arena's. */
void nbp_sampling_use_arena(nbp_sampling *sampling, nbp_arena *arena);

/* Under the GIL, on the cell's thread, before the first sample. */
void nbp_sampling_prepare(nbp_sampling *sampling, const void *outermost);

/* Both are nbp_sample_functions on an nbp_sampling. The first divides the time of hot code, for a
 * recording with probes. The second is the whole of a recording without. */
long nbp_sample_hot_code(void *sampling, int64_t weight_ticks);
long nbp_sample_all_code(void *sampling, int64_t weight_ticks);

/* After the last nbp_sample_all_code of a recording that lasted `run_ticks`. */
void nbp_sampling_finish(nbp_sampling *sampling, int64_t run_ticks);

#endif
