/* The record of where a kernel is, which `nbprof status` and the next kernel read.
 *
 * It is a small JSON file that is overwritten in place. It is not mapped, since a full disk would
 * then end the process. One thread at a time; no GIL. */
#ifndef NBP_TRACER_JOURNAL_STATUS_H
#define NBP_TRACER_JOURNAL_STATUS_H

#include "base/text.h"

#include <stdint.h>

enum {
    NBP_STATUS_CELLS = 3, /* subshells can run several at once */
    NBP_STATUS_GROWERS = 4,
    NBP_REMEMBERED_SPOTS = 64,
};

/* A line of own code. With a `line` of 0 it is none. */
typedef struct {
    char file[1024], function[96], source[160];
    int64_t line, cell;
    bool is_quoted;     /* otherwise it lacks `source` and `cell`, and `line` is Python's */
    int64_t size_bytes; /* for a line under which memory grew */
} nbp_spot;

typedef struct {
    int64_t number, start_unix_ns, line_unix_ns; /* the second is since when it is on `inner` */
    bool shows_outputs;
    nbp_spot outer, inner; /* its own top level, and the innermost line below that */
} nbp_cell_status;

typedef struct {
    nbp_cell_status cells[NBP_STATUS_CELLS];
    size_t cell_count;
    nbp_spot growers[NBP_STATUS_GROWERS]; /* the largest first */
} nbp_status;

/* Keeps `spot` among `growers`, if it is one of the largest. */
void nbp_add_grower(nbp_spot growers[NBP_STATUS_GROWERS], const nbp_spot *spot);

/* Copies as much as fits, in whole characters. */
void nbp_copy_cut(char *to, size_t size_bytes, const char *from);

/* Zeroed but for the first three members, which it only borrows. */
typedef struct {
    const char *path;
    const char *heading;      /* the JSON of what never changes, without the closing brace */
    const char *counter_path; /* the cgroup's file that counts out-of-memory kills, or "" */
    size_t size_bytes;
    int64_t oom_kills, counted_ns;
    struct {
        uint64_t key;
        int64_t line, cell;
        char source[sizeof((nbp_spot *)0)->source];
    } quotes[NBP_REMEMBERED_SPOTS]; /* clear it when files may have changed */
} nbp_status_file;

/* Returns 0, or the errno value of what failed. It never creates the file. */
int nbp_status_write(nbp_status_file *file, nbp_status *status);

#endif
