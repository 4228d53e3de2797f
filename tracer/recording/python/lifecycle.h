/* Takes a recording from its start to its end. Several can run at once: see nbp_collector_need.
 *
 * Needs the GIL. What fails has set an exception. */
#ifndef NBP_TRACER_RECORDING_PYTHON_LIFECYCLE_H
#define NBP_TRACER_RECORDING_PYTHON_LIFECYCLE_H

#include "tracer/recording/python/recording.h"

/* Copies the settings' strings. The caller fills `origins` and `traced`. */
nbp_recording *nbp_recording_new(const nbp_recording_settings *settings);

/* Abandons it first. */
void nbp_recording_destroy(nbp_recording **recording);

/* Starts once. `outermost` is the code of a `with` block, or NULL. */
bool nbp_recording_start(nbp_recording *recording, PyObject *outermost);

/* In place of nbp_recording_start, for a sampled recording that `starts_late`. The first does all
 * that needs the GIL, on the cell's thread. The second needs none, and comes a little after the
 * cell's start at `start_ns`, when the process had used `cpu_ns` apart from its samplers. Its
 * caller then takes the samples. */
bool nbp_recording_stand_by(nbp_recording *recording);
void nbp_recording_start_late(nbp_recording *recording, int64_t start_ns, int64_t cpu_ns);

/* Ends a running recording, takes its hooks out, and waits for the device without the GIL. */
void nbp_recording_stop(nbp_recording *recording);

/* Takes every hook out and gives up the result. */
void nbp_recording_abandon(nbp_recording *recording);

/* Notes the time and the probes' cost so far in `recording->end`. */
void nbp_recording_mark_end(nbp_recording *recording);

/* Between these two, no recording has a thread of its own. */
void nbp_recordings_pause_samplers(void);
void nbp_recordings_resume_samplers(void);

/* In a forked child, once Python can run: abandons the parent's recordings. */
void nbp_recordings_after_fork(void);

#endif
