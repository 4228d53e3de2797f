/* The library functions whose presence on a stack says why a thread is busy. Any thread, no GIL. */
#ifndef NBP_TRACER_SAMPLING_ROLES_H
#define NBP_TRACER_SAMPLING_ROLES_H

typedef enum {
    NBP_NO_ROLE,
    NBP_ROLE_IMPORTS,
    NBP_ROLE_COMPILES,
    NBP_ROLE_TURNS_LOOP, /* one turn of an event loop, which is idle while it calls a selector */
    NBP_ROLE_SELECTS,
    NBP_ROLE_IDLES_LOOP,   /* when it waits at the top of the stack, an event loop is idle */
    NBP_ROLE_PASSES_ITEMS, /* a progress bar: what matters is the iterator that it wraps */
} nbp_role;

nbp_role nbp_role_of(const char *file, const char *qualified_name);

#endif
