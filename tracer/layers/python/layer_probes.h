/* Tells the layer recording when a thread enters or leaves one of a few functions of torch.
 *
 * Module hooks would do the same, but they change what torch.compile compiles, and they turn off
 * torch's fast paths. Needs the GIL. */
#ifndef NBP_TRACER_LAYERS_PYTHON_LAYER_PROBES_H
#define NBP_TRACER_LAYERS_PYTHON_LAYER_PROBES_H

#include "tracer/cpython/compat.h"

typedef enum {
    NBP_CALLS_MODULE,   /* its `self` is the module */
    NBP_CALLS_COMPILED, /* its `fn` is what was compiled */
    NBP_COMPILES,
    NBP_LOADS_COMPILER, /* once it returns, the two above exist */
    NBP_LAYER_ROLES
} nbp_layer_role;

/* `on_compiler` is called when NBP_LOADS_COMPILER returns. For `disable_modes`, see layer_names.h.
 * False when memory runs out. */
bool nbp_layer_probes_open(PyObject *disable_modes, PyObject *on_compiler);
void nbp_layer_probes_watch(nbp_layer_role role, PyObject *code);
void nbp_layer_probes_close(void);

/* For any code, whose frame is the current one. They never raise. */
void nbp_layer_probes_enter(PyObject *code);
void nbp_layer_probes_leave(PyObject *code);

#endif
