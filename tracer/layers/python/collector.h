/* The layers as a collector. Needs the GIL. */
#ifndef NBP_TRACER_LAYERS_PYTHON_COLLECTOR_H
#define NBP_TRACER_LAYERS_PYTHON_COLLECTOR_H

#include "tracer/layers/torch/layout.h"

/* NULL until the layout of this process's torch has been learnt. Only modules are recorded then. */
extern const nbp_torch_layout *nbp_learnt_torch;

#endif
