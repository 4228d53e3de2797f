/* Reads memory through the kernel, so that a stale pointer is an error and not a crash. For looking
 * at other threads without the GIL, and at workers. One thread per nbp_peek. */
#ifndef NBP_TRACER_LINUX_PEEK_H
#define NBP_TRACER_LINUX_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    NBP_PEEK_BLOCK_BYTES = 2048, /* divides the page size, so a block is readable as a whole */
    NBP_PEEK_BLOCKS = 4,
};

/* Remembers the latest blocks, since a thread's frames lie side by side. */
typedef struct {
    int process_id;
    intptr_t shift; /* from the interpreter's static data here to the same data in that process */
    unsigned next;
    uintptr_t addresses[NBP_PEEK_BLOCKS];
    char blocks[NBP_PEEK_BLOCKS][NBP_PEEK_BLOCK_BYTES];
} nbp_peek;

/* False under a seccomp filter that forbids process_vm_readv. */
bool nbp_peek_is_allowed(void);

/* Call before the first read, and whenever memory may have changed. */
void nbp_peek_reset(nbp_peek *peek);

/* The same, for reading another process. */
void nbp_peek_aim(nbp_peek *peek, int process_id, intptr_t shift);

/* Where the process that is read has one of the interpreter's static objects, such as a type. */
static inline const void *nbp_peek_static(const nbp_peek *peek, const void *own_address) {
    return (const void *)((uintptr_t)own_address + (uintptr_t)(peek ? peek->shift : 0));
}

/* With a NULL `peek` it reads directly, for memory that is known to stand still. */
bool nbp_peek_read(nbp_peek *peek, const void *address, void *copy, size_t size_bytes);

/* The same, but it remembers nothing. That is quicker for a small object that has no useful
 * neighbours. */
bool nbp_peek_read_alone(const nbp_peek *peek, const void *address, void *copy, size_t size_bytes);

#endif
