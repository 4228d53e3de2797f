#include "tracer/linux/mappings.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A row is "START-END rw-p OFFSET DEVICE INODE PATH". Linux backs a shared one with /dev/zero. */
static bool is_anonymous(const char *after_range) {
    const char *path = strchr(after_range, '/');
    return strncmp(after_range, " rw", 3) == 0 && (!path || strncmp(path, "/dev/zero ", 10) == 0);
}

void nbp_anonymous_mappings_visit(void (*visit)(uintptr_t address, size_t size_bytes,
                                                void *context),
                                  void *context) {
    FILE *file = fopen("/proc/self/maps", "re");
    if (!file) {
        return;
    }
    char *row = NULL, *rest;
    for (size_t room_bytes = 0; getline(&row, &room_bytes, file) > 0;) {
        uintptr_t start = strtoull(row, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (is_anonymous(rest)) {
            visit(start, end - start, context);
        }
    }
    free(row);
    fclose(file);
}
