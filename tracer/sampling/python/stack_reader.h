/* Reads a thread's stack without any probe, and finds its chain, its call path and its frames of
 * own code.
 *
 * Needs nbp_threads_lock, and no GIL. It never calls malloc. */
#ifndef NBP_TRACER_SAMPLING_PYTHON_STACK_READER_H
#define NBP_TRACER_SAMPLING_PYTHON_STACK_READER_H

#include "tracer/sampling/python/code_table.h"

#include "tracer/calls/python/callees.h"
#include "tracer/causes/frame_tree.h"
#include "tracer/cpython/locations.h"
#include "tracer/lines/chains.h"
#include "tracer/sampling/sighting.h"

typedef struct {
    const void *address;
    nbp_code_info *code;
    size_t unit;
} nbp_read_frame;

/* One instruction of own code. */
typedef struct {
    nbp_location location;
    uint32_t row;
} nbp_own_instruction;

typedef struct {
    nbp_chains *chains;
    const void *outermost; /* the code of a `with` block, or NULL */
    nbp_code_table codes;
    NBP_ARRAY(nbp_own_instruction) instructions;
    nbp_map instruction_index; /* by code and unit, to a position plus one */

    /* The latest stack, innermost first. Only the first `own_count` can be the program's: those
     * below are the `with` block's callers, or how the shell was started. */
    NBP_ARRAY(nbp_read_frame) frames;
    size_t own_count;
    bool is_anchored, is_cell_thread;
} nbp_stack_reader;

void nbp_stack_reader_init(nbp_stack_reader *reader, nbp_chains *chains, const nbp_origins *origins,
                           nbp_arena *arena);

/* Returns false for a torn stack, which then reads as empty. With a NULL `peek`, the frames must
 * stand still. The functions below are about the latest stack. */
bool nbp_stack_reader_read(nbp_stack_reader *reader, nbp_stack *stack, nbp_peek *peek,
                           bool is_cell_thread);

/* It begins a walk of the chains, which the caller may continue. */
uint32_t nbp_stack_reader_chain(nbp_stack_reader *reader);

/* For --sample, where no probe follows the calls. */
uint32_t nbp_stack_reader_path(nbp_stack_reader *reader, nbp_callees *callees);

/* All but the call path. */
nbp_whereabouts nbp_stack_reader_whereabouts(nbp_stack_reader *reader, nbp_frame_tree *tree);

#endif
