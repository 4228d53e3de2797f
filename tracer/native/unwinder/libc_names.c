#include "tracer/native/unwinder/libc_names.h"

#include <dlfcn.h>
#include <stdio.h>

/* The allocator's have symbols, but also old aliases such as cfree. */
static const char *const known[] = {
    "memcpy",  "memset", "memcmp",  "memchr", "memrchr", "strlen", "strnlen", "strcmp",
    "strncmp", "strchr", "strrchr", "strcpy", "malloc",  "calloc", "realloc", "free",
    "sin",     "cos",    "tan",     "sincos", "atan",    "atan2",  "asin",    "acos",
    "exp",     "log",    "log2",    "pow",    "sinf",    "cosf",   "sincosf", "expf",
    "exp2f",   "logf",   "log2f",   "powf",   "tanh",    "expm1",  "log1p",
};

_Static_assert(NBP_COUNT(known) <= NBP_MOST_LIBC_NAMES, "each needs an address");

/* Where `exp` only checks its arguments, the old __exp_finite leads to the code that computes. */
void nbp_libc_names_init(nbp_libc_names *names) {
    for (size_t at = 0; at < NBP_COUNT(known); at++) {
        char inner[32];
        snprintf(inner, sizeof inner, "__%s_finite", known[at]);
        void *address = dlvsym(RTLD_DEFAULT, inner, "GLIBC_2.15");
        names->addresses[at] = (uintptr_t)(address ? address : dlsym(RTLD_DEFAULT, known[at]));
    }
    dlerror(); /* so that the program does not find ours */
}

const char *nbp_libc_names_find(nbp_libc_names *names, nbp_peek *peek, const nbp_image *image,
                                uintptr_t pc) {
    uintptr_t entry = 0;
    for (size_t at = 0; image->frame_index && at < NBP_COUNT(known); at++) {
        if (names->addresses[at] < image->start || names->addresses[at] >= image->end) {
            continue;
        }
        entry = entry ? entry : nbp_frame_entry_of(peek, image->frame_index, pc);
        if (!names->frame_entries[at]) {
            names->frame_entries[at] =
                nbp_frame_entry_of(peek, image->frame_index, names->addresses[at]);
        }
        if (entry && entry == names->frame_entries[at]) {
            return known[at];
        }
    }
    return NULL;
}
