/* Reads /proc/PID/maps, the list of a process's memory. Follows proc_pid_maps(5).
 *
 * Any thread, no GIL. It calls malloc, so it is not for a signal handler or the tracer's lock. */
#ifndef NBP_TRACER_LINUX_MAPPINGS_H
#define NBP_TRACER_LINUX_MAPPINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    NBP_THIS_PROCESS = 0 /* as a process id */
};

typedef struct {
    uintptr_t start, end, file_offset;
    uint64_t device, inode; /* 0 without a file */
    bool is_read_write, is_executable;
    bool is_deleted;  /* its file is */
    const char *path; /* or "", or a name such as "[vdso]". Valid until the next mapping is read */
} nbp_mapping;

typedef struct {
    FILE *file;
    char *line;
    size_t room_bytes;
} nbp_mappings;

/* False, with errno set and nothing to close, if the system does not give the list. */
bool nbp_mappings_open(nbp_mappings *mappings, int process_id);

/* By rising address. False after the last. */
bool nbp_mappings_next(nbp_mappings *mappings, nbp_mapping *mapping);
void nbp_mappings_close(nbp_mappings *mappings);

/* Visits this process's writable mappings that have no file. Without /proc there are none. */
void nbp_anonymous_mappings_visit(void (*visit)(uintptr_t address, size_t size_bytes,
                                                void *context),
                                  void *context);

/* The first mapping of an executable or a library. */
typedef struct {
    uint64_t device, inode;
    uintptr_t start;
} nbp_mapped_file;

/* The file that this process has mapped at `address`. */
bool nbp_mapped_file_at(const void *address, nbp_mapped_file *file);

/* Sets `file->start` to where that process has the same file. False if it has not, or if the system
 * does not say: then errno is EACCES where it forbids the asking. */
bool nbp_mapped_file_find(int process_id, nbp_mapped_file *file);

#endif
