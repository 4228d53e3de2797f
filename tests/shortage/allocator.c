/* Preloaded into Python: fails a chosen allocation of nbprof._core, and counts its live blocks. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

/* The test sets the first three, and reads the last two. */
uintptr_t code_start, code_end;
atomic_long allocations_left = -1; /* the one that finds 0 fails */
atomic_long live_count;

static void *live[1 << 16];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void remember(void *block) {
    pthread_mutex_lock(&lock);
    live[live_count++] = block;
    pthread_mutex_unlock(&lock);
}

static void forget(const void *block) {
    if (block && live_count) {
        pthread_mutex_lock(&lock);
        for (long at = live_count - 1; at >= 0; at--) {
            if (live[at] == block) {
                live[at] = live[--live_count];
                break;
            }
        }
        pthread_mutex_unlock(&lock);
    }
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these are parameter lists. */
#define FAILING(type, name, parameters, arguments, old_block, failure)                             \
    type *name parameters {                                                                        \
        static type *(*real)parameters;                                                            \
        if (!real) {                                                                               \
            real = dlsym(RTLD_NEXT, #name);                                                        \
        }                                                                                          \
        uintptr_t caller = (uintptr_t)__builtin_return_address(0);                                 \
        bool is_ours = caller >= code_start && caller < code_end;                                  \
        if (is_ours && allocations_left-- == 0) {                                                  \
            errno = ENOMEM;                                                                        \
            return failure;                                                                        \
        }                                                                                          \
        forget(old_block);                                                                         \
        type *made = real arguments;                                                               \
        if (is_ours) {                                                                             \
            remember(made);                                                                        \
        }                                                                                          \
        return made;                                                                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
FAILING(void, malloc, (size_t size_bytes), (size_bytes), NULL, NULL)
FAILING(void, calloc, (size_t count, size_t size_bytes), (count, size_bytes), NULL, NULL)
FAILING(void, realloc, (void *block, size_t size_bytes), (block, size_bytes), block, NULL)
FAILING(void, reallocarray, (void *block, size_t count, size_t size_bytes),
        (block, count, size_bytes), block, NULL)
FAILING(char, strdup, (const char *string), (string), NULL, NULL)
FAILING(void, mmap, (void *at, size_t size_bytes, int access, int flags, int file, off_t offset),
        (at, size_bytes, access, flags, file, offset), NULL, MAP_FAILED)

int munmap(void *block, size_t size_bytes) {
    static int (*real)(void *, size_t);
    if (!real) {
        real = dlsym(RTLD_NEXT, "munmap");
    }
    forget(block);
    return real(block, size_bytes);
}

void free(void *block) {
    static void (*real)(void *);
    if (!real) {
        real = dlsym(RTLD_NEXT, "free");
    }
    forget(block);
    real(block);
}
