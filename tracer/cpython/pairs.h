/* Gives a code object back the speed that it had before it was monitored. Needs the GIL.
 *
 * CPython 3.12 joins some pairs of instructions as it makes a code object (`_PyCode_Quicken`). Each
 * change of monitoring splits them all (`_Py_Instrument`), and nothing joins them again. Later
 * versions join them in the compiler, and keep them. */
#ifndef NBP_TRACER_CPYTHON_PAIRS_H
#define NBP_TRACER_CPYTHON_PAIRS_H

#include "tracer/cpython/compat.h"

/* Leaves alone the instructions that another tool monitors. May set an exception. */
void nbp_pairs_rejoin(PyCodeObject *code);

#endif
