#include "tracer/calls/origins.h"

#include <string.h>
#include <unistd.h>

bool nbp_origins_add(nbp_origins *origins, const char *prefix, nbp_origin origin) {
    const char *kept = nbp_names_keep(&origins->names, prefix);
    nbp_origin_rule *rule = kept ? nbp_array_push(&origins->rules) : NULL;
    if (rule) {
        *rule = (nbp_origin_rule){kept, origin};
    }
    return rule;
}

nbp_origin nbp_origins_find(const nbp_origins *origins, const char *file) {
    for (size_t at = 0; at < origins->rules.count; at++) {
        const nbp_origin_rule *rule = &origins->rules.items[at];
        if (strncmp(file, rule->prefix, strlen(rule->prefix)) == 0) {
            return rule->origin;
        }
    }
    if (strstr(file, "/site-packages/") || strstr(file, "/dist-packages/")) {
        return NBP_ORIGIN_LIBRARY;
    }
    /* Cython names a module's file as it was when built, such as "zmq/backend/cython/_zmq.py". */
    return *file == '/' || access(file, F_OK) == 0 ? NBP_ORIGIN_OWN : NBP_ORIGIN_LIBRARY;
}

void nbp_origins_free(nbp_origins *origins) {
    nbp_array_free(&origins->rules);
    nbp_names_free(&origins->names);
}
