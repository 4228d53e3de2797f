/* Decodes a code object into the graph that plans are made from. Needs the GIL.
 *
 * Follows the `dis` documentation of each version, and CPython's notes on exception tables. */
#ifndef NBP_TRACER_CPYTHON_BYTECODE_H
#define NBP_TRACER_CPYTHON_BYTECODE_H

#include "tracer/cpython/compat.h"

#include "tracer/lines/plan/flow.h"

/* `flow` starts zeroed, and is the caller's to free. Returns false with an exception set. */
bool nbp_bytecode_decode(PyCodeObject *code, nbp_flow *flow);

/* The name, borrowed, if the instruction at `unit` calls what a global name holds. Otherwise NULL,
 * perhaps with an exception set. Moves `unit` back to the instruction that loads the name. */
PyObject *nbp_bytecode_global_callee(PyCodeObject *code, size_t *unit);

/* A number that tells apart code objects that begin on one line: the column of the first
 * instruction that has one. Never raises. */
int32_t nbp_bytecode_column(PyCodeObject *code);

#endif
