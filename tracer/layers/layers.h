/* The process's one layer recording: takes events from any thread to the layer tracer.
 *
 * Ops and regions come from libtorch's callbacks, without the GIL, and modules from the caller. One
 * lock guards the tracer; nobody runs Python while holding it. The time spent here is the probes'
 * cost. */
#ifndef NBP_TRACER_LAYERS_LAYERS_H
#define NBP_TRACER_LAYERS_LAYERS_H

#include "tracer/layers/layer_rows.h"
#include "tracer/layers/torch/layout.h"

typedef struct {
    const nbp_torch_layout *torch; /* NULL: modules only. It must last as long as the process */
    bool (*is_python_thread)(void);
} nbp_layers_settings;

/* Where the calling thread is about to enter a module. */
typedef struct {
    uint32_t layer;
    bool is_sealed;     /* modules get no rows: in a compiled region, or outside the recording */
    bool is_recomputed; /* called by the backward pass, as for a checkpoint */
} nbp_layers_position;

/* These two add and remove our callbacks in libtorch. */
void nbp_layers_open(const nbp_layers_settings *settings);
void nbp_layers_close(void);

/* Between these two, events go to `tracer`. */
void nbp_layers_start(nbp_layer_tracer *tracer);
void nbp_layers_stop(void);

/* nbp_layer_rows_fill, for a tracer that may still be taking events. */
bool nbp_layers_publish(nbp_profile *profile, const nbp_layer_tracer *tracer,
                        const nbp_layer_outcome *outcome);

void nbp_layers_after_fork(void);

nbp_layers_position nbp_layers_where(void);
uint32_t nbp_layers_add(nbp_layer layer);

/* These are the layer tracer's. The caller has been finding the layer since `since_ticks`. */
void nbp_layers_enter(const void *token, uint32_t layer, int64_t since_ticks);
void nbp_layers_enter_compiler(const void *token);
void nbp_layers_leave(const void *token);

/* The calling thread's account, for a site. Safe inside an allocator. */
uint32_t nbp_layers_current_account(void);

#endif
