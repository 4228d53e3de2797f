/* How to get from the registers at one instruction to those of its caller.
 *
 * elfutils derives the rule from the call frame information in .eh_frame, which C++ exceptions
 * need, and which even a stripped library therefore has. Follows DWARF 5, sections 2.5 and 6.4, and
 * the Linux Standard Base's "Exception Frames". Any thread, no GIL. */
#ifndef NBP_TRACER_NATIVE_UNWINDER_FRAME_RULE_H
#define NBP_TRACER_NATIVE_UNWINDER_FRAME_RULE_H

#include "tracer/linux/peek.h"
#include "tracer/native/stack_copy.h"

typedef struct nbp_frame_rule nbp_frame_rule;

/* Both give NULL where there is no rule for `pc`. The caller frees the result. The first takes the
 * address of a library's .eh_frame_hdr, and the second a whole .eh_frame, which should be small. */
nbp_frame_rule *nbp_frame_rule_from_index(nbp_peek *peek, uintptr_t index, uintptr_t pc);
nbp_frame_rule *nbp_frame_rule_from_section(const nbp_peek *peek, uintptr_t section,
                                            size_t size_bytes, uintptr_t pc);

/* A plain frame. Each distance counts down from the caller's stack pointer, and 0 means none. */
typedef struct {
    int32_t size_bytes, frame_pointer_at;
    int32_t saved_at[NBP_REGISTER_COUNT];
} nbp_frame_layout;

nbp_frame_rule *nbp_frame_rule_from_layout(const nbp_frame_layout *layout);

/* The address of the last frame description entry (FDE) that starts at or before `pc`, or 0. Each
 * function has its own. */
uintptr_t nbp_frame_entry_of(nbp_peek *peek, uintptr_t index, uintptr_t pc);

typedef enum {
    NBP_STEP_FAILED,
    NBP_STEP_AT_ROOT,     /* the function has no caller */
    NBP_STEP_CALLER,      /* the new pc is a return address */
    NBP_STEP_INTERRUPTED, /* it is where a signal arrived */
} nbp_step;

/* Replaces `registers` with the caller's. It reads no memory but the copy. */
nbp_step nbp_frame_rule_apply(const nbp_frame_rule *rule, const nbp_stack_copy *copy,
                              uintptr_t registers[NBP_REGISTER_COUNT]);

#endif
