#include "base/names.h"

#include "base/utf8.h"

#include <string.h>

/* FNV-1a. */
uint64_t nbp_names_hash(const char *string) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *string; string++) {
        hash = (hash ^ (unsigned char)*string) * UINT64_C(0x100000001b3);
    }
    return hash;
}

const char *nbp_names_keep(nbp_names *names, const char *string) {
    /* Two strings with one hash take neighbouring keys. */
    for (uint64_t key = nbp_names_hash(string);; key++) {
        char *kept = (char *)(uintptr_t)nbp_map_get(&names->by_hash, key);
        if (!kept) {
            size_t size_bytes = strlen(string) + 1;
            kept = nbp_arena_allocate(names->by_hash.arena, size_bytes, 1);
            if (kept && !nbp_map_put(&names->by_hash, key, (uintptr_t)kept)) {
                nbp_arena_release(names->by_hash.arena, kept);
                return NULL;
            }
            return kept ? memcpy(kept, string, size_bytes) : NULL;
        }
        if (strcmp(kept, string) == 0) {
            return kept;
        }
    }
}

const char *nbp_names_keep_utf8(nbp_names *names, const char *string) {
    nbp_text valid = {0};
    nbp_text_add_utf8(&valid, string);
    const char *kept = valid.failed ? NULL : nbp_names_keep(names, nbp_text_string(&valid));
    nbp_text_free(&valid);
    return kept;
}

void nbp_names_free(nbp_names *names) {
    for (size_t at = 0; at < names->by_hash.capacity; at++) {
        nbp_arena_release(names->by_hash.arena, (void *)(uintptr_t)names->by_hash.slots[at].value);
    }
    nbp_map_free(&names->by_hash);
}
