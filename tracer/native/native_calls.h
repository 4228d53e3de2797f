/* Adds native functions to a profile's function view. One thread; no GIL. */
#ifndef NBP_TRACER_NATIVE_NATIVE_CALLS_H
#define NBP_TRACER_NATIVE_NATIVE_CALLS_H

#include "tracer/native/native_tree.h"
#include "tracer/profile/profile.h"

/* Hangs the native stacks below the call paths. What ran on a Python call's own thread comes out of
 * that call's self time, so its total stays as it was. A library's threads come on top. Returns
 * false when memory runs out. */
bool nbp_native_calls_fill(nbp_profile *profile, const nbp_native_tree *tree);

#endif
