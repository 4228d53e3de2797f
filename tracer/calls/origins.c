#include "tracer/calls/origins.h"

#include <fcntl.h>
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

/* The few lines that pip, uv and their like write for a package's command, such as bin/pip. They
 * tidy sys.argv[0] and call the package. The same folder may hold the user's own scripts. */
static bool is_launcher(const char *file) {
    int descriptor = strstr(file, "bin/") ? open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (descriptor < 0) {
        return false;
    }
    char text[1200] = "";
    ssize_t size = pread(descriptor, text, sizeof text - 1, 0);
    close(descriptor);
    return size < (ssize_t)sizeof text - 1 && strstr(text, "sys.argv[0] = ") &&
           strstr(text, "sys.exit(");
}

nbp_origin nbp_origins_find(const nbp_origins *origins, const char *file) {
    for (size_t at = 0; at < origins->rules.count; at++) {
        const nbp_origin_rule *rule = &origins->rules.items[at];
        if (strncmp(file, rule->prefix, strlen(rule->prefix)) == 0) {
            return rule->origin;
        }
    }
    if (strstr(file, "/site-packages/") || strstr(file, "/dist-packages/") || is_launcher(file)) {
        return NBP_ORIGIN_LIBRARY;
    }
    /* Cython names a module's file as it was when built, such as "zmq/backend/cython/_zmq.py". */
    return *file == '/' || access(file, F_OK) == 0 ? NBP_ORIGIN_OWN : NBP_ORIGIN_LIBRARY;
}

void nbp_origins_free(nbp_origins *origins) {
    nbp_array_free(&origins->rules);
    nbp_names_free(&origins->names);
}
