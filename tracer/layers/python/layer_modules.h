/* Gives each module that is called its layer, and keeps no module alive.
 *
 * Needs the GIL, and never raises. A zeroed one is empty. */
#ifndef NBP_TRACER_LAYERS_PYTHON_LAYER_MODULES_H
#define NBP_TRACER_LAYERS_PYTHON_LAYER_MODULES_H

#include "tracer/cpython/compat.h"

#include "tracer/layers/layers.h"

typedef struct {
    PyObject *module; /* a weak reference, or NULL */
    const char *path;
    uint32_t parent;
} nbp_layer_owner;

typedef struct {
    NBP_ARRAY(nbp_layer_owner) owners; /* by layer */
    nbp_map by_caller, by_module;      /* guesses, which `owners` confirms */
    nbp_map by_name;
    nbp_names paths;
    PyObject *disable_modes; /* see nbp_name_module */
} nbp_layer_modules;

void nbp_layer_modules_free(nbp_layer_modules *modules);

/* `callee` is a module, or else a compiled function. Returns NBP_OUTSIDE if it gets no row. */
uint32_t nbp_layer_modules_find(nbp_layer_modules *modules, PyObject *callee, bool is_module,
                                nbp_layers_position position);

#endif
