/* The process's one layer recording: takes events from any thread to the layer tracer.
 *
 * Ops come from libtorch's callbacks, without the GIL, and modules from the caller. One lock guards
 * the tracer; nobody runs Python while holding it. The time spent here is the probes' cost. */
#ifndef NBP_TRACER_LAYERS_LAYERS_H
#define NBP_TRACER_LAYERS_LAYERS_H

#include "tracer/layers/layer_rows.h"
#include "tracer/layers/torch/layout.h"

typedef struct {
    const nbp_torch_layout *torch; /* NULL: modules only. It must last as long as the process */
    int64_t most_spans;
    bool (*is_python_thread)(void);
} nbp_layers_settings;

/* Where the calling thread is about to enter a module. */
typedef struct {
    uint32_t layer;
    bool is_sealed;     /* modules get no rows: in a compiled region, or outside the recording */
    bool is_recomputed; /* called by the backward pass, as for a checkpoint */
} nbp_layers_position;

/* False when memory runs out. */
bool nbp_layers_start(const nbp_layers_settings *settings);

/* Takes no more events, and keeps the result for this thread to publish. */
void nbp_layers_stop(void);

/* Does nothing unless this thread stopped a recording. Fills in `has_ops` itself. */
bool nbp_layers_publish(nbp_profile *profile, nbp_layer_outcome outcome);

/* Stops first, if need be. */
void nbp_layers_discard(void);

nbp_layers_position nbp_layers_where(void);
uint32_t nbp_layers_add(nbp_layer layer);

/* These are the layer tracer's. The caller has been finding the layer since `since_ticks`. */
void nbp_layers_enter(const void *token, uint32_t layer, int64_t since_ticks);
void nbp_layers_enter_compiler(const void *token);
void nbp_layers_leave(const void *token);

/* The calling thread's account, for a site. Takes no lock. */
uint32_t nbp_layers_current_account(void);

#endif
