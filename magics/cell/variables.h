/* Fills in `$name`, `${name}` and `{name}` on a magic's line.
 *
 * Only the options that the line starts with are changed: in `-o $path print({n})`, the statement
 * stays as it is. So do text in single quotes and names that are not defined. A value is escaped,
 * so that it stays one word. Any thread. Needs the GIL only if the interpreter's functions do. */
#ifndef NBP_MAGICS_CELL_VARIABLES_H
#define NBP_MAGICS_CELL_VARIABLES_H

#include "magics/cell/interpreter.h"

bool nbp_expand_variables(nbp_span line, const nbp_interpreter *interpreter, nbp_text *out,
                          nbp_error *error);

#endif
