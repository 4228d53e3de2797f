/* The functions that were called, and the paths by which they were reached. Its size is bounded.
 *
 * One thread at a time: the one with the GIL, or under --sample the one with nbp_threads_lock. */
#ifndef NBP_TRACER_CALLS_CALL_TREE_H
#define NBP_TRACER_CALLS_CALL_TREE_H

#include "tracer/lines/plan/statements.h"

enum {
    NBP_MOST_FUNCTIONS = 1 << 18,
    NBP_MOST_PATHS = 1 << 19,
    /* Functions that every tree has. */
    NBP_OTHER_FUNCTIONS = 1, /* those past the limit */
    NBP_CELL_FUNCTION = 2,
};

typedef enum {
    NBP_ORIGIN_LIBRARY,
    NBP_ORIGIN_OWN,       /* a cell, or a file outside the installed packages */
    NBP_ORIGIN_MACHINERY, /* IPython, the kernel, nbprof: never listed */
    NBP_ORIGIN_PLUMBING,  /* what kernels are built on: listed only when the cell calls it */
} nbp_origin;

typedef struct {
    const char *name, *file; /* no file for a native one */
    int32_t line;
    int32_t column; /* tells apart two lambdas or comprehensions on one line; otherwise 0 */
    nbp_origin origin;
    bool has_path;
    bool is_traced;  /* by the line view */
    bool is_trivial; /* a native one that takes next to no time */
} nbp_function;

typedef struct {
    int64_t calls, entries; /* a generator is entered once more at each resumption */
    int64_t probe_ticks;
    bool is_hot;
    bool is_recursive; /* its function is on the path already */
    uint32_t parent, function, line_row;
    uint32_t nearest_row; /* its line_row, or else that of the nearest caller that has one */
    uint32_t adopter;     /* the parent of its callees: itself, unless its recursion is folded */
} nbp_call_path;

typedef struct {
    NBP_ARRAY(nbp_function) functions; /* function 0 is unused */
    NBP_ARRAY(nbp_call_path) paths;    /* path 0 is outside all calls */
    NBP_ARRAY(int64_t) ticks;          /* by stratum: two for each path */
    nbp_map index;                     /* of paths */
    nbp_map function_index;            /* by a hash of what identifies a function */
    nbp_names names;
    bool has_cut_paths, locks_paths;
} nbp_call_tree;

/* `arena` is for a tree that grows under the lock, or NULL. Returns false when memory runs out. */
bool nbp_call_tree_init(nbp_call_tree *tree, nbp_arena *arena);
void nbp_call_tree_free(nbp_call_tree *tree);

/* From now on, any thread with nbp_threads_lock may read a path's function and parent. `arena` is
 * that lock's. Returns false when memory runs out. */
bool nbp_call_tree_share_paths(nbp_call_tree *tree, nbp_arena *arena);

/* Finds the function with this name, file, line and column, or adds it and copies the strings.
 * Gives NBP_OTHER_FUNCTIONS at the limit, or when memory runs out. */
uint32_t nbp_call_tree_add_function(nbp_call_tree *tree, nbp_function function);

/* The path of `function`, called from `from` on `line_row`. Returns 0 when memory runs out. */
uint32_t nbp_call_tree_descend(nbp_call_tree *tree, uint32_t from, uint32_t function,
                               uint32_t line_row);

#endif
