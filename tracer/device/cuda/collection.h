/* Turns CUPTI's collection on and off. One thread at a time; no GIL.
 *
 * Never KERNEL records, which serialise the kernels; never GRAPH_TRACE, which hides a graph's
 * nodes; never cuptiFinalize, which other clients do not survive. */
#ifndef NBP_TRACER_DEVICE_CUDA_COLLECTION_H
#define NBP_TRACER_DEVICE_CUDA_COLLECTION_H

#include "tracer/device/cuda/api.h"
#include "tracer/device/cuda/clients.h"
#include "tracer/device/ledger.h"

/* Subscribes as a start would, and lets go again. Not while collecting. */
bool nbp_cuda_collection_can_start(const nbp_cupti *cupti, nbp_cupti_clients clients,
                                   nbp_error *error);

/* Leaves CUPTI idle when it fails. */
bool nbp_cuda_collection_start(const nbp_cupti *cupti, nbp_cupti_clients clients,
                               nbp_ledger *ledger, const nbp_device_settings *settings,
                               nbp_error *error);

/* Takes the buffers whose work has all finished, and waits for nothing. */
void nbp_cuda_collection_catch_up(void);

/* Waits for the work that was launched, unless that would break a graph capture. An interrupt ends
 * the wait, with a note. Returns how long it waited. */
int64_t nbp_cuda_collection_await(const nbp_cuda_driver *driver);

/* Gives the ledger the last records, and notes on what is missing. Fills `shutdown` if CUPTI was
 * finalised meanwhile. */
void nbp_cuda_collection_stop(nbp_error *shutdown);

#endif
