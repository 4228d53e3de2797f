/* Names a torch module, and finds its path. Needs the GIL, and never raises. */
#ifndef NBP_TRACER_LAYERS_PYTHON_LAYER_NAMES_H
#define NBP_TRACER_LAYERS_PYTHON_LAYER_NAMES_H

#include "tracer/cpython/compat.h"

#include "tracer/layers/label.h"

/* An interned string, made once. This all runs while the model does, where time counts. */
#define NBP_WORD(literal)                                                                          \
    __extension__({                                                                                \
        static PyObject *word;                                                                     \
        word = word ? word : PyUnicode_InternFromString(literal);                                  \
        word ? word : Py_None;                                                                     \
    })

/* As in `Linear(weight=float32[8, 4], bias=float32[8])`. Returns whether the module is compiled.
 * `disable_modes` makes a context in which the user's torch function modes see nothing. */
bool nbp_name_module(nbp_label *name, PyObject *module, PyObject *disable_modes);

/* For what torch.compile was given. */
void nbp_name_compiled_function(nbp_label *name, PyObject *function);

/* Appends the attributes that lead from `ancestor` to `module`, if any do. */
bool nbp_add_module_path(nbp_label *path, PyObject *ancestor, PyObject *module);

/* Appends the last step for a module that no other holds: `<ReLU>`, or `<compiled>` for NULL. */
void nbp_add_stray_path(nbp_label *path, PyObject *module);

#endif
