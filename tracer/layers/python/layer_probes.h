/* Tells the layer recording when a thread enters or leaves one of a few functions of torch.
 *
 * Module hooks would do the same, but they change what torch.compile compiles, and they turn off
 * torch's fast paths. Needs the GIL. */
#ifndef NBP_TRACER_LAYERS_PYTHON_LAYER_PROBES_H
#define NBP_TRACER_LAYERS_PYTHON_LAYER_PROBES_H

#include "tracer/cpython/probes.h"

typedef enum {
    NBP_CALLS_MODULE,   /* its `self` is the module */
    NBP_CALLS_COMPILED, /* its `fn` is what was compiled */
    NBP_COMPILES,
    NBP_LOADS_COMPILER, /* once it returns, the two above exist */
    NBP_LAYER_ROLES
} nbp_layer_role;

/* `adapter` is an nbprof._adapters._layers.Layers. When this fails it sets an exception, and must
 * still be closed. */
bool nbp_layer_probes_open(PyObject *adapter);
void nbp_layer_probes_close(void);

/* For nbp_probed_layers. It never raises. */
extern const nbp_entry_listener nbp_layer_listener;

#endif
