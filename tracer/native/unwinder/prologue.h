/* Infers a function's frame from its first instructions. Any thread, no GIL.
 *
 * LLVM leaves out the call frame information of a function that cannot throw, as most of numba's
 * cannot. Its prologues are regular: pushes, perhaps a frame pointer, and one subtraction. The
 * result is still a guess, which is wrong in an epilogue, so check the caller that it leads to.
 * Follows the encodings in volume 2 of Intel's manual. */
#ifndef NBP_TRACER_NATIVE_UNWINDER_PROLOGUE_H
#define NBP_TRACER_NATIVE_UNWINDER_PROLOGUE_H

#include "tracer/native/unwinder/frame_rule.h"

/* For the function at `start`, when it is at `pc`. The caller frees it. May be NULL. */
nbp_frame_rule *nbp_prologue_rule(nbp_peek *peek, uintptr_t start, uintptr_t pc);

/* Whether the instruction before `address` can be a call. */
bool nbp_follows_call(nbp_peek *peek, uintptr_t address);

#endif
