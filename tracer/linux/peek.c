#include "tracer/linux/peek.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

void nbp_peek_reset(nbp_peek *peek) {
    nbp_peek_aim(peek, getpid(), 0);
}

void nbp_peek_aim(nbp_peek *peek, int process_id, intptr_t shift) {
    peek->process_id = process_id;
    peek->shift = shift;
    peek->next = 0;
    memset(peek->addresses, 0, sizeof peek->addresses);
}

bool nbp_peek_read_alone(const nbp_peek *peek, const void *address, void *copy, size_t size_bytes) {
    if (!peek) {
        return memcpy(copy, address, size_bytes);
    }
    struct iovec here = {copy, size_bytes}, there = {(void *)address, size_bytes};
    return process_vm_readv(peek->process_id, &here, 1, &there, 1, 0) == (ssize_t)size_bytes;
}

static const char *block_at(nbp_peek *peek, uintptr_t address) {
    if (!address) {
        return NULL;
    }
    for (unsigned at = 0; at < NBP_PEEK_BLOCKS; at++) {
        if (peek->addresses[at] == address) {
            return peek->blocks[at];
        }
    }
    unsigned at = peek->next++ % NBP_PEEK_BLOCKS;
    bool read =
        nbp_peek_read_alone(peek, (const void *)address, peek->blocks[at], NBP_PEEK_BLOCK_BYTES);
    peek->addresses[at] = read ? address : 0;
    return read ? peek->blocks[at] : NULL;
}

bool nbp_peek_read(nbp_peek *peek, const void *address, void *copy, size_t size_bytes) {
    if (!peek) {
        return memcpy(copy, address, size_bytes);
    }
    for (size_t done = 0; done < size_bytes;) {
        uintptr_t from = (uintptr_t)address + done;
        size_t offset = from % NBP_PEEK_BLOCK_BYTES, part = NBP_PEEK_BLOCK_BYTES - offset;
        const char *block = block_at(peek, from - offset);
        if (!block) {
            return false;
        }
        part = part < size_bytes - done ? part : size_bytes - done;
        memcpy((char *)copy + done, block + offset, part);
        done += part;
    }
    return true;
}

bool nbp_peek_is_allowed(void) {
    static const int known = 1;
    int copy = 0;
    nbp_peek peek;
    nbp_peek_reset(&peek);
    return nbp_peek_read(&peek, &known, &copy, sizeof copy);
}
