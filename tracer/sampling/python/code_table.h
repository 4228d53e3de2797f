/* What the sampler knows of each code object that it has seen on a stack.
 *
 * It keeps none alive, and any may be freed at any moment. So it copies what it needs, through an
 * nbp_peek. Needs its owner's lock, and no GIL. All its memory is in an arena. */
#ifndef NBP_TRACER_SAMPLING_PYTHON_CODE_TABLE_H
#define NBP_TRACER_SAMPLING_PYTHON_CODE_TABLE_H

#include "tracer/cpython/strings.h"

#include "tracer/calls/origins.h"
#include "tracer/lines/plan/plan.h"
#include "tracer/sampling/roles.h"
#include "tracer/texts/running_cell.h"

/* It lives as long as the arena. Code objects that are alike in all of this share one. */
typedef struct {
    const char *name, *file;
    const nbp_plan *plan;      /* NULL unless it is traced */
    const uint8_t *line_table; /* of own code alone */
    size_t line_table_bytes;
    uint64_t fingerprint; /* of code from the table's `unnamed_file` alone; 0 if unknown */
    int32_t first_line;
    int32_t entry_unit; /* of its first RESUME, which ends the set-up of a call */
    uint32_t id;        /* from 1 */
    uint32_t function;  /* in the call tree of --sample, or a workers' log; 0 until needed */
    nbp_origin origin;
    nbp_role role;
    nbp_cell_part part; /* of the table's `cell` */
    bool is_top_level;  /* of the cell: nothing below its frame is the program's */
    bool is_coroutine;
    bool is_resumable; /* a generator or a coroutine */
} nbp_code_info;

/* The cell is own code under whatever name it was compiled. A library that -f traces is not. */
static inline bool nbp_code_is_own(const nbp_code_info *info) {
    return info->origin == NBP_ORIGIN_OWN || info->is_top_level || info->part;
}

/* Python places the start of a call on the `def` line. Nothing there can be made faster, so that
 * time is the calling line's. Up to 3.12, a new frame is first at unit -1. A task that has yet to
 * begin has no caller, and waits on its `async def`. */
static inline bool nbp_code_is_starting(const nbp_code_info *info, size_t unit) {
    bool sets_up = unit < (size_t)info->entry_unit && !info->is_coroutine;
    return !info->is_top_level && (sets_up || unit == (size_t)info->entry_unit || unit > INT32_MAX);
}

typedef struct {
    const nbp_origins *origins;
    const nbp_running_cell *cell; /* NULL where the cell's code has plans */
    uint64_t of_process;          /* for a table of several processes: the one that is being read */
    const char *unnamed_file;     /* NULL, or a file name that unrelated code objects share */
    nbp_map by_address, by_content;
    nbp_names names;
    size_t kept_bytes;
    bool is_full;
    nbp_utf8_buffer name, file; /* here, since the thread that asks may have a small stack */
    uint8_t *scratch;           /* for a line table */
    size_t scratch_bytes;
} nbp_code_table;

void nbp_code_table_init(nbp_code_table *table, const nbp_origins *origins, nbp_arena *arena);

/* NULL for what is not a code object any more, and when there is no room. With a NULL `peek`, the
 * caller knows that it is alive. */
nbp_code_info *nbp_code_table_find(nbp_code_table *table, nbp_peek *peek, const void *address,
                                   const nbp_plan *plan);

#endif
