/* Preloaded into Python: counts the calls to the allocator, and the waits for another lock, that a
 * thread makes while it holds one chosen mutex. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* The test sets the range, and the next mutex that is locked from code inside it is the chosen one.
 */
uintptr_t code_start, code_end;
atomic_long times_held, faults;

static _Atomic(pthread_mutex_t *) chosen;
static __attribute__((tls_model("initial-exec"))) _Thread_local bool is_held;

#define REAL(name)                                                                                 \
    static __typeof__(name) *real;                                                                 \
    real = real ? real : (__typeof__(name) *)dlsym(RTLD_NEXT, #name)

static int took(const pthread_mutex_t *mutex, int failure) {
    if (mutex == chosen && !failure) {
        is_held = true;
        times_held++;
    }
    return failure;
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    REAL(pthread_mutex_lock);
    uintptr_t caller = (uintptr_t)__builtin_return_address(0);
    if (!chosen && caller >= code_start && caller < code_end) {
        chosen = mutex;
    }
    faults += is_held;
    return took(mutex, real(mutex));
}

int pthread_mutex_trylock(pthread_mutex_t *mutex) {
    REAL(pthread_mutex_trylock);
    return took(mutex, real(mutex));
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    REAL(pthread_mutex_unlock);
    is_held &= mutex != chosen;
    return real(mutex);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these are parameter lists. */
#define WATCHED(type, name, parameters, arguments)                                                 \
    type name parameters {                                                                         \
        REAL(name);                                                                                \
        faults += is_held;                                                                         \
        return real arguments;                                                                     \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
WATCHED(void *, malloc, (size_t size_bytes), (size_bytes))
WATCHED(void *, calloc, (size_t count, size_t size_bytes), (count, size_bytes))
WATCHED(void *, realloc, (void *block, size_t size_bytes), (block, size_bytes))
WATCHED(void, free, (void *block), (block))
