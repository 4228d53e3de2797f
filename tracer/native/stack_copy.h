/* A thread's registers and the top of its stack, as they were at one instant. Plain data. */
#ifndef NBP_TRACER_NATIVE_STACK_COPY_H
#define NBP_TRACER_NATIVE_STACK_COPY_H

#include <stddef.h>
#include <stdint.h>

enum {
    /* DWARF's numbers for the registers of x86-64, from the System V ABI. */
    NBP_REGISTER_BP = 6,
    NBP_REGISTER_SP = 7,
    NBP_REGISTER_PC = 16,
    NBP_REGISTER_COUNT = 17,

    NBP_MOST_STACK_BYTES = 128 * 1024,
};

typedef struct {
    uintptr_t registers[NBP_REGISTER_COUNT];
    /* An address in the stack frame of the interpreter's innermost loop, where the native frames of
     * the current Python call end. 0 for a thread that runs no Python. */
    uintptr_t boundary;
    uintptr_t start; /* where `bytes` came from */
    size_t size_bytes;
    char bytes[NBP_MOST_STACK_BYTES];
} nbp_stack_copy;

#endif
