/* A cell's text on its way from Python. Needs the GIL. */
#ifndef NBP_TRACER_TEXTS_BINDING_H
#define NBP_TRACER_TEXTS_BINDING_H

#include "base/binding.h"
#include "tracer/texts/texts.h"

/* An "O&" converter from a CellText of the stub to an nbp_cell_text, which points into it. */
int nbp_cell_text_from_python(PyObject *object, void *cell);

#endif
