/* Follows threads into and out of modules, regions, ops and autograd nodes, and gives each stretch
 * of their time to one account.
 *
 * It reads no clock and knows neither Python nor torch. No lock and no GIL: see layers.h. */
#ifndef NBP_TRACER_LAYERS_LAYER_TRACER_H
#define NBP_TRACER_LAYERS_LAYER_TRACER_H

#include "tracer/layers/layer_table.h"
#include "tracer/layers/node_owners.h"

typedef enum {
    NBP_IN_LAYER,
    NBP_IN_REGION,
    NBP_IN_OP,
    NBP_IN_TASK, /* autograd's work around one node: hooks, and the summing of gradients */
    NBP_IN_NODE,
} nbp_scope_kind;

/* Something that a thread has entered and not yet left. */
typedef struct {
    const void *token;
    nbp_scope_kind kind;
    uint32_t account;
    uint32_t span;      /* its index in the timeline, plus one; or 0 */
    uint32_t children;  /* the ops that it has called directly */
    uint32_t twin;      /* the account of such an op that has its own name; or 0 */
    bool is_under_node; /* with no module in between */
    bool is_compiling;
} nbp_scope;

/* One thread. The caller keeps the first four up to date before each call. */
typedef struct {
    long thread_id;
    int64_t now_ticks;
    int64_t probe_ticks; /* the cost of all probes so far, which is nobody's time */
    nbp_node next_node;

    NBP_ARRAY(nbp_scope) scopes;
    int64_t charged_ticks,
        claimed_nodes;               /* how far each has been given to an account or a branch */
    int64_t regions_ended_elsewhere; /* the tracer's count, as of the thread's last event */
    uint32_t latest_node_branch;
} nbp_walker;

typedef struct {
    long thread_id;
    int64_t start_ticks, end_ticks; /* the end is 0 while it is open */
    uint32_t account;
} nbp_layer_span;

typedef struct {
    const void *token;
    long thread_id;
} nbp_open_region;

typedef struct {
    nbp_layer_table table;
    NBP_ARRAY(nbp_open_region) open_regions; /* of all threads, since any may end one */
    int64_t regions_ended_elsewhere;
    NBP_ARRAY(nbp_layer_span) spans;
    int64_t most_spans, dropped_spans;
    bool has_backward, has_orphans, has_compiled;
    nbp_node_owners owners;
} nbp_layer_tracer;

/* NULL when memory runs out. */
nbp_layer_tracer *nbp_layer_tracer_new(int64_t most_spans);
void nbp_layer_tracer_destroy(nbp_layer_tracer **tracer);

/* For a thread's first event in a recording. */
void nbp_walker_begin(nbp_walker *walker);

/* NULL outside everything. */
static inline nbp_scope *nbp_walker_top(const nbp_walker *walker) {
    return walker->scopes.count ? &walker->scopes.items[walker->scopes.count - 1] : NULL;
}

static inline uint32_t nbp_walker_account(const nbp_walker *walker) {
    return walker->scopes.count ? nbp_walker_top(walker)->account : NBP_OUTSIDE;
}

/* With NBP_OUTSIDE for `layer`, the thread stays where it is. */
void nbp_layer_tracer_enter_layer(nbp_layer_tracer *tracer, nbp_walker *walker, const void *token,
                                  uint32_t layer);

/* The compiler's ops run on fake tensors, so none is listed until it is left. */
void nbp_layer_tracer_enter_compiler(nbp_layer_tracer *tracer, nbp_walker *walker,
                                     const void *token);

/* A region of record_function. It ends, at the latest, with the module, op or node that it began
 * in. If another thread ends it, it ends at its own thread's last event before that. */
void nbp_layer_tracer_enter_region(nbp_layer_tracer *tracer, nbp_walker *walker, const void *token,
                                   const char *label);

/* An op's token is its record. */
void nbp_layer_tracer_enter_op(nbp_layer_tracer *tracer, nbp_walker *walker, const nbp_op *op);
void nbp_layer_tracer_enter_task(nbp_layer_tracer *tracer, nbp_walker *walker, const void *token);
void nbp_layer_tracer_enter_node(nbp_layer_tracer *tracer, nbp_walker *walker, const nbp_op *op,
                                 nbp_node node);

/* Leaves the innermost scope of `token`, if there is one, and gives out the time so far. */
void nbp_layer_tracer_leave(nbp_layer_tracer *tracer, nbp_walker *walker, const void *token);

#endif
