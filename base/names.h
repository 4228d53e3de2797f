/* A pool that keeps one copy of each string, so that equal strings have equal addresses.
 *
 * No lock and no GIL. A zeroed one is empty. */
#ifndef NBP_BASE_NAMES_H
#define NBP_BASE_NAMES_H

#include "base/map.h"

typedef struct {
    nbp_map by_hash; /* the strings live in its arena */
} nbp_names;

/* The pool's copy, which lives as long as the pool. NULL when memory runs out. */
const char *nbp_names_keep(nbp_names *names, const char *string);

/* The same, with U+FFFD in place of each byte that is not UTF-8. */
const char *nbp_names_keep_utf8(nbp_names *names, const char *string);

void nbp_names_free(nbp_names *names);

uint64_t nbp_names_hash(const char *string);

#endif
