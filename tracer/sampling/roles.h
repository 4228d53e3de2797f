/* The library functions whose presence on a stack says why a thread is busy. Any thread, no GIL. */
#ifndef NBP_TRACER_SAMPLING_ROLES_H
#define NBP_TRACER_SAMPLING_ROLES_H

#include <stdbool.h>

typedef enum {
    NBP_NO_ROLE,
    NBP_ROLE_IMPORTS,
    NBP_ROLE_COMPILES,
    NBP_ROLE_DISPLAYS,
    NBP_ROLE_TURNS_LOOP, /* one turn of an event loop, which is idle while it calls a selector */
    NBP_ROLE_SELECTS,
    NBP_ROLE_IDLES_LOOP,   /* when it waits at the top of the stack, an event loop is idle */
    NBP_ROLE_PASSES_ITEMS, /* a progress bar: what matters is the iterator that it wraps */
    NBP_ROLE_LAUNCHES,     /* it only starts a thread's or a program's real work */
    NBP_ROLE_RUNS_TASK,    /* for a pool, in whichever thread or process it chose */
    /* The rest are parts of libraries that run worker processes. */
    NBP_ROLE_POOLS,
    NBP_ROLE_STARTS_WORKER,
    NBP_ROLE_RUNS_WORKER, /* in the worker, whose own stack begins here */
    NBP_ROLE_TRANSFERS,   /* pickles and sends tasks and results, or receives them */
} nbp_role;

static inline bool nbp_role_is_of_pool(nbp_role role) {
    return role >= NBP_ROLE_POOLS;
}

nbp_role nbp_role_of(const char *file, const char *qualified_name);

#endif
