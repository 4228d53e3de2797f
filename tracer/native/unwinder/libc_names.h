/* Names for the busiest functions of a stripped C library. No GIL.
 *
 * glibc picks a variant of memcpy or sin for the processor, and exports no symbol for that. The
 * loader knows its address, and .eh_frame how far it reaches. */
#ifndef NBP_TRACER_NATIVE_UNWINDER_LIBC_NAMES_H
#define NBP_TRACER_NATIVE_UNWINDER_LIBC_NAMES_H

#include "tracer/native/unwinder/images.h"

enum {
    NBP_MOST_LIBC_NAMES = 48
};

typedef struct {
    uintptr_t addresses[NBP_MOST_LIBC_NAMES];
    uintptr_t frame_entries[NBP_MOST_LIBC_NAMES]; /* 0 until they are needed */
} nbp_libc_names;

/* Calls the dynamic loader. */
void nbp_libc_names_init(nbp_libc_names *names);

/* NULL if `pc` is in none of them. */
const char *nbp_libc_names_find(nbp_libc_names *names, nbp_peek *peek, const nbp_image *image,
                                uintptr_t pc);

#endif
