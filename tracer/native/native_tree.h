/* The processor time that native samples have seen: by stack below each Python call path, and by
 * function on each line. Its size is bounded. One thread at a time; no GIL. A zeroed one is empty.
 */
#ifndef NBP_TRACER_NATIVE_NATIVE_TREE_H
#define NBP_TRACER_NATIVE_NATIVE_TREE_H

#include "base/array.h"
#include "base/map.h"
#include "tracer/native/unwinder/unwinder.h"

/* Where in Python a sample belongs. A row is as in a chain, and may be NBP_NOWHERE. */
typedef struct {
    uint32_t call_path;
    uint32_t calling_row; /* of the innermost Python frame, if that is traced */
    uint32_t traced_row;  /* the innermost traced line */
    const char *file; /* of the innermost line of own code, or NULL; equal ones share an address */
    int32_t line;
    bool is_library_thread;
} nbp_native_origin;

typedef struct {
    nbp_native_origin origin; /* of a root: only its path, its calling row and its kind of thread */
    nbp_native_function function; /* a root has none, and has the interpreter's own time */
    uint32_t parent, root;        /* positions plus one; a root has no parent */
    uint32_t depth;
    bool is_recursive; /* its function is on the stack already */
    int64_t cpu_ns, samples;
} nbp_native_node;

typedef struct {
    nbp_native_origin origin;     /* without a path or a calling row */
    nbp_native_function function; /* the innermost; none for the interpreter */
    int64_t cpu_ns;
} nbp_native_line;

typedef struct {
    NBP_ARRAY(nbp_native_node) nodes; /* a parent stands before its children */
    NBP_ARRAY(nbp_native_line) lines;
    nbp_map node_index, line_index;
    bool is_full;
} nbp_native_tree;

/* The strings must outlive the tree. */
void nbp_native_tree_add(nbp_native_tree *tree, nbp_native_origin origin,
                         const nbp_native_stack *stack, int64_t cpu_ns);
void nbp_native_tree_free(nbp_native_tree *tree);

static inline uint64_t nbp_key_with_function(uint64_t key, nbp_native_function function) {
    return nbp_map_mix(nbp_map_mix(key, (uintptr_t)function.name), (uintptr_t)function.library);
}

#endif
