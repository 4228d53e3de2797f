/* One cell under the journal's sampler, with a recording that waits for it.
 *
 * A cell that ends before its first sample leaves the recording unused, for the next one. All of
 * this needs the journal's lock and no GIL. */
#ifndef NBP_TRACER_JOURNAL_PYTHON_WATCHED_CELL_H
#define NBP_TRACER_JOURNAL_PYTHON_WATCHED_CELL_H

#include "tracer/recording/python/recording.h"

#include "tracer/journal/growth.h"
#include "tracer/journal/status.h"
#include "tracer/linux/resident.h"

/* What the process had used at one moment. */
typedef struct {
    int64_t ns, cpu_ns, resident_bytes;
} nbp_usage_reading;

typedef struct nbp_watched_cell nbp_watched_cell;
struct nbp_watched_cell {
    nbp_recording *recording;
    nbp_watched_cell *next; /* among those that run */

    /* The cell's thread sets these. */
    nbp_cell_text *text; /* NULL between cells */
    int32_t timed_lines_above;
    int32_t awaiting_line; /* of the statement that runs, if that awaits: the stack then lacks it */
    int64_t start_ns;
    bool has_stopped; /* its statements have ended, and its outputs are being shown */

    /* And the journal's thread these. */
    nbp_usage_reading before;
    bool is_long;    /* it has lasted until its first sample was due */
    bool is_sampled; /* and had not stopped by then */
    int64_t due_ns;
    nbp_running_cell rows;
    nbp_sample_series series;
    double
        busy_share; /* of its latest samples. It moves slowly, so that the pace favours no line */
    nbp_resident_run resident;
    nbp_growth growth;
    uint32_t frame; /* where its thread was last seen in own code */
    int64_t frame_since_ns;
    bool is_on_stack;
};

/* Its first sample is due. */
void nbp_watched_cell_engage(nbp_watched_cell *cell);

/* Takes the sample that is due, and sets `due_ns`. */
void nbp_watched_cell_sample(nbp_watched_cell *cell);

void nbp_watched_cell_describe(const nbp_watched_cell *cell, nbp_cell_status *status);

/* Adds its lines to `growers`, with `part` of what each has grown by. */
void nbp_watched_cell_add_growers(const nbp_watched_cell *cell, double part,
                                  nbp_spot growers[NBP_STATUS_GROWERS]);

#endif
