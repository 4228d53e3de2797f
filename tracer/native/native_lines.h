/* Divides the processor time of a profile's lines between Python and native code. One thread; no
 * GIL. */
#ifndef NBP_TRACER_NATIVE_NATIVE_LINES_H
#define NBP_TRACER_NATIVE_NATIVE_LINES_H

#include "tracer/native/native_tree.h"
#include "tracer/profile/profile.h"

/* Fills `native_lines`, and `native_ns` on the rows of lines. False when memory runs out. */
bool nbp_native_lines_fill(nbp_profile *profile, const nbp_native_tree *tree);

#endif
