/* The opcodes that need no word in a plan: each does its work, or raises, and goes on to the next.
 *
 * bytecode.c describes the others. One that is in neither list might jump, so the code around it
 * gets no counts. A new version of Python adds its opcodes to one list or the other, after a look
 * at Python/bytecodes.c. Any thread, no GIL. */
#ifndef NBP_TRACER_CPYTHON_OPCODES_H
#define NBP_TRACER_CPYTHON_OPCODES_H

#include "tracer/cpython/compat.h"

bool nbp_opcode_is_plain(int opcode);

#endif
