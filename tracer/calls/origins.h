/* Whose code a file is. No GIL; read-only once filled. */
#ifndef NBP_TRACER_CALLS_ORIGINS_H
#define NBP_TRACER_CALLS_ORIGINS_H

#include "tracer/calls/call_tree.h"

typedef struct {
    const char *prefix;
    nbp_origin origin;
} nbp_origin_rule;

/* The first rule whose prefix starts the file's name decides. With none, it is the user's own,
 * unless it is among installed packages, is the launcher of one's command, or is a relative name
 * that leads nowhere. */
typedef struct {
    NBP_ARRAY(nbp_origin_rule) rules;
    nbp_names names;
} nbp_origins;

/* Returns false when memory runs out. */
bool nbp_origins_add(nbp_origins *origins, const char *prefix, nbp_origin origin);
nbp_origin nbp_origins_find(const nbp_origins *origins, const char *file);
void nbp_origins_free(nbp_origins *origins);

/* Whether a function is listed, given whether its caller is. A task is a coroutine that the cell's
 * event loop runs: the cell asked for it, although the loop is not the cell's. */
static inline bool nbp_origin_is_listed(nbp_origin origin, bool caller_is_listed, bool is_task) {
    return origin == NBP_ORIGIN_OWN || (origin != NBP_ORIGIN_MACHINERY && caller_is_listed) ||
           (origin == NBP_ORIGIN_LIBRARY && is_task);
}

#endif
