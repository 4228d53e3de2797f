/* The list of collectors, who owns each, and the calls that go to all of one recording's.
 *
 * Needs the GIL. collector.h says what each step does. */
#ifndef NBP_TRACER_RECORDING_PYTHON_COLLECTORS_H
#define NBP_TRACER_RECORDING_PYTHON_COLLECTORS_H

#include "tracer/recording/python/collector.h"

/* Makes `owner` the process's one user of the collector's hooks. False if it has one already. */
bool nbp_collector_claim(const nbp_collector *collector, const void *owner);

/* Gives back all that `owner` has claimed. */
void nbp_collectors_release(const void *owner);

/* Opens those that the recording wants and can claim. Returns false with an exception set. */
bool nbp_collectors_open(nbp_recording *recording);

void nbp_collectors_start(nbp_recording *recording);
void nbp_collectors_stop(nbp_recording *recording, int64_t now_ticks);

/* Flushes and closes those that are open. Only a recording that has stopped is flushed. */
void nbp_collectors_close(nbp_recording *recording);

/* Takes a snapshot if the recording is running. Returns false when memory runs out. */
bool nbp_collectors_publish(nbp_recording *recording, nbp_publication *publication);

void nbp_collectors_destroy(nbp_recording *recording);

/* Also forgets every claim. Needs no GIL. */
void nbp_collectors_after_fork(void);

#endif
