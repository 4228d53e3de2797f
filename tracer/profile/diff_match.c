#include "tracer/profile/diff_match.h"

#include <stdlib.h>

#include "base/map.h"

typedef struct {
    nbp_match *before, *after;
    size_t before_count, after_count;
} lists;

/* Where one key occurs. */
typedef struct {
    size_t before_count, after_count;
    size_t first_before; /* the head of a chain through `next_before` */
} key_uses;

static bool try_to_pair(lists *both, size_t before, size_t after) {
    bool fits = before < both->before_count && after < both->after_count &&
                both->before[before].partner == NBP_UNMATCHED &&
                both->after[after].partner == NBP_UNMATCHED &&
                both->before[before].key == both->after[after].key;
    if (fits) {
        both->before[before].partner = after;
        both->after[after].partner = before;
    }
    return fits;
}

/* An index below 0 wraps round, and so is out of range. */
static void pair_neighbours(lists *both) {
    for (size_t at = 0; at < both->after_count; at++) {
        if (both->after[at].partner != NBP_UNMATCHED) {
            try_to_pair(both, both->after[at].partner + 1, at + 1);
        }
    }
    for (size_t at = both->after_count; at-- > 0;) {
        if (both->after[at].partner != NBP_UNMATCHED) {
            try_to_pair(both, both->after[at].partner - 1, at - 1);
        }
    }
}

/* `numbers` leads from a key to its index in `uses`, where 0 serves every new key. */
static void pair_all(lists *both, const nbp_map *numbers, key_uses *uses,
                     const size_t *next_before) {
    for (size_t at = 0; at < both->after_count; at++) {
        both->after[at].partner = NBP_UNMATCHED;
        uses[nbp_map_get(numbers, both->after[at].key)].after_count++;
    }
    for (size_t at = 0; at < both->after_count; at++) {
        const key_uses *of_key = &uses[nbp_map_get(numbers, both->after[at].key)];
        if (of_key->before_count == 1 && of_key->after_count == 1) {
            try_to_pair(both, of_key->first_before, at);
        }
    }
    pair_neighbours(both);
    for (size_t at = 0; at < both->after_count; at++) {
        key_uses *of_key = &uses[nbp_map_get(numbers, both->after[at].key)];
        for (; both->after[at].partner == NBP_UNMATCHED && of_key->before_count;
             of_key->before_count--) {
            try_to_pair(both, of_key->first_before, at);
            of_key->first_before = next_before[of_key->first_before];
        }
    }
}

bool nbp_match_lists(nbp_match *before, size_t before_count, nbp_match *after, size_t after_count) {
    nbp_map numbers = {0};
    key_uses *uses = calloc(before_count + 1, sizeof *uses);
    size_t *next_before = calloc(before_count + 1, sizeof *next_before);
    bool ok = uses && next_before;
    for (size_t at = before_count; ok && at-- > 0;) {
        uint64_t number = nbp_map_get(&numbers, before[at].key);
        if (!number) {
            number = numbers.count + 1;
            ok = nbp_map_put(&numbers, before[at].key, number);
        }
        before[at].partner = NBP_UNMATCHED;
        next_before[at] = uses[number].first_before;
        uses[number].first_before = at;
        uses[number].before_count++;
    }
    if (ok) {
        pair_all(&(lists){before, after, before_count, after_count}, &numbers, uses, next_before);
    }
    nbp_map_free(&numbers);
    free(uses);
    free(next_before);
    return ok;
}
