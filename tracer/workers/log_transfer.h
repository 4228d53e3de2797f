/* Carries the log of a cluster's worker to the profiled process, as JSON. No lock and no GIL. */
#ifndef NBP_TRACER_WORKERS_LOG_TRANSFER_H
#define NBP_TRACER_WORKERS_LOG_TRANSFER_H

#include "base/error.h"
#include "tracer/workers/worker_log.h"

/* The caller frees it. NULL when memory runs out. */
char *nbp_worker_log_write(const nbp_worker_log *log);

/* Adds what another machine wrote, whose start was `offset_ns` after ours. The text is untrusted:
 * at a fault this stops with an error, and what was added until then is sound. */
bool nbp_worker_log_add(nbp_worker_log *log, const char *text, const char *host, int64_t offset_ns,
                        nbp_error *error);

#endif
