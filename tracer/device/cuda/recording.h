/* The CUDA back end's state, shared by its start and stop and by CUPTI's callbacks.
 *
 * Any thread, no GIL. CUPTI calls us while it holds locks of its own, so ours is never held over a
 * call into CUPTI or the driver. */
#ifndef NBP_TRACER_DEVICE_CUDA_RECORDING_H
#define NBP_TRACER_DEVICE_CUDA_RECORDING_H

#include "base/error.h"
#include "tracer/device/cuda/api.h"
#include "tracer/device/cuda/clock.h"
#include "tracer/device/cuda/functions.h"
#include "tracer/device/cuda/graphs.h"
#include "tracer/device/cuda/origins.h"
#include "tracer/device/cuda/releases.h"

#include <pthread.h>

enum {
    NBP_CUDA_MAX_FUNCTIONS = 2048
};

/* A record of device work, or of a stalled launch, before it is tied to its launch. */
typedef struct {
    nbp_span span;
    uint32_t correlation, graph;
    uint64_t node;
    bool is_timed, blocked_its_call;
    bool is_stall; /* the span is the time for which the launch waited for room in the queue */
} nbp_cuda_record;

typedef struct {
    /* Never the same for two recordings, since a call can outlast one. 0 is no recording. */
    uint64_t id;
    nbp_ledger *ledger;
    bool has_callbacks; /* false: Kineto is the subscriber, and calls are known by their times */
    int64_t closed_ns;  /* 0, or when the final wait began: later calls are ours, or too late */
    nbp_cuda_clock clock;
    nbp_cuda_origins origins;
    nbp_cuda_graphs graphs;
    NBP_ARRAY(nbp_cuda_record) unclaimed; /* records that came before their call's */
    NBP_ARRAY(void *) contexts;           /* those that work was launched on */
    nbp_map demangled;                    /* from one kept name to another */
    int64_t open_captures, untimed, strays, stray_ns, cut_buffers;
    bool has_host_callbacks, takes_buffers;
    nbp_error shutdown; /* why CUPTI was finalised during the recording, if it was */
    /* Only without callbacks: */
    bool may_have_calls; /* CUPTI has read our clock, as each traced call does */
    int64_t last_stamp_ns;
    nbp_cupti_call last_graph_call;
} nbp_cuda_recording;

extern pthread_mutex_t nbp_cuda_lock;
extern nbp_cuda_recording nbp_cuda_current;

/* These two are set once, before the first callback. The roles are by domain, then by function. */
extern const nbp_cupti *nbp_cuda_cupti;
extern uint8_t nbp_cuda_roles[NBP_CUPTI_CB_DOMAIN_RUNTIME_API + 1][NBP_CUDA_MAX_FUNCTIONS];

static inline bool nbp_cuda_misnumbers_graphs(void) {
    return nbp_cupti_has_fault(nbp_cuda_cupti->version, NBP_CUPTI_MISNUMBERS_GRAPHS);
}

/* In calls.c: what the host does. */
nbp_cupti_callback nbp_cuda_on_callback;
nbp_cupti_clock nbp_cuda_read_clock;

/* Whether nbp_cuda_read_clock is the clock that CUPTI now uses. Not with the lock. */
bool nbp_cuda_has_our_clock(void);

/* CUPTI is being finalised. It may say so from within any CUDA call, even one of our own. */
void nbp_cuda_on_shutdown(const char *why);

/* These two need the lock. The second counts a whole call as a wait, once it is known to have
 * blocked and has returned, and otherwise only `stalled_ns`. */
void nbp_cuda_add_call_record(const nbp_cupti_call *call);
void nbp_cuda_count_wait(nbp_cuda_origin *origin, int64_t stalled_ns);

/* In records.c: what the device did. */
nbp_cupti_request nbp_cuda_on_buffer_request;
nbp_cupti_complete nbp_cuda_on_buffer_complete;

/* How many of this recording's buffers CUPTI still has. Not with the lock. */
size_t nbp_cuda_lent_buffer_count(void);

/* Needs the lock. With `is_last`, gives up on the records that still have no call. */
void nbp_cuda_claim_records(bool is_last);

#endif
