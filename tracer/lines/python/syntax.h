/* Reads the statements out of Python's syntax tree. Needs the GIL. */
#ifndef NBP_TRACER_LINES_PYTHON_SYNTAX_H
#define NBP_TRACER_LINES_PYTHON_SYNTAX_H

#include "tracer/cpython/compat.h"

#include "tracer/lines/plan/statements.h"

/* Adds those of `module`, an ast.Module. Returns false with an exception set. */
bool nbp_syntax_read(PyObject *module, nbp_statements *statements);

#endif
