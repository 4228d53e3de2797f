#include "tracer/device/cuda/first_use.h"

#include "tracer/device/cuda/driver.h"
#include "tracer/hooks/imports.h"
#include "tracer/hooks/load_watch.h"

#include <stdatomic.h>
#include <string.h>

typedef int init_function(unsigned flags);
typedef int lookup_function(const char *name, void **function, int version, uint64_t flags);
typedef int lookup_function_v2(const char *name, void **function, int version, uint64_t flags,
                               int *result);

enum {
    INIT,
    LOOKUP,
    LOOKUP_V2,
    FUNCTION_COUNT,
    /* dlsym and cuGetProcAddress may give different addresses for one function. */
    COPY_COUNT = 2,
    FIRST_VERSION_OF_LOOKUP_V2 = 12000
};

static const char *const names[] = {"cuInit", "cuGetProcAddress", "cuGetProcAddress_v2", NULL};
static _Atomic(void *) originals[COPY_COUNT][FUNCTION_COUNT];
static atomic_bool has_come;

static int after_init(int status) {
    if (!status && !atomic_exchange(&has_come, true)) {
        nbp_load_watch_notice();
    }
    return status;
}

static int after_lookup(int status, const char *name, void **function, int version) {
    if (!status && *function) {
        bool is_v2 = version >= FIRST_VERSION_OF_LOOKUP_V2 && strcmp(name, names[LOOKUP]) == 0;
        void *hook = nbp_cuda_first_use_hook(is_v2 ? names[LOOKUP_V2] : name, *function);
        *function = hook ? hook : *function;
    }
    return status;
}

#define HOOKS(copy)                                                                                \
    static int init_##copy(unsigned flags) {                                                       \
        return after_init(((init_function *)originals[copy][INIT])(flags));                        \
    }                                                                                              \
    static int lookup_##copy(const char *name, void **function, int version, uint64_t flags) {     \
        lookup_function *original = originals[copy][LOOKUP];                                       \
        return after_lookup(original(name, function, version, flags), name, function, version);    \
    }                                                                                              \
    static int lookup_v2_##copy(const char *name, void **function, int version, uint64_t flags,    \
                                int *result) {                                                     \
        lookup_function_v2 *original = originals[copy][LOOKUP_V2];                                 \
        return after_lookup(original(name, function, version, flags, result), name, function,      \
                            version);                                                              \
    }
HOOKS(0)
HOOKS(1)

static void *choose_hook(size_t index, void *function) {
    static void *const hooks[COPY_COUNT][FUNCTION_COUNT] = {{init_0, lookup_0, lookup_v2_0},
                                                            {init_1, lookup_1, lookup_v2_1}};
    for (size_t copy = 0; copy < COPY_COUNT && !has_come; copy++) {
        void *known = NULL;
        if (function == hooks[copy][index] ||
            atomic_compare_exchange_strong(&originals[copy][index], &known, function) ||
            known == function) {
            return hooks[copy][index];
        }
    }
    return NULL;
}

static nbp_redirects redirects = {.names = names, .choose = choose_hook};

void *nbp_cuda_first_use_hook(const char *name, void *function) {
    for (size_t index = 0; index < FUNCTION_COUNT; index++) {
        if (strcmp(name, names[index]) == 0) {
            return choose_hook(index, function);
        }
    }
    return NULL;
}

void nbp_cuda_first_use_watch(void) {
    nbp_redirects_set(&redirects, true);
}

void nbp_cuda_first_use_unwatch(void) {
    nbp_redirects_set(&redirects, false);
}

bool nbp_cuda_first_use_has_come(const nbp_cuda_driver *driver) {
    if (driver && nbp_cuda_device_count(driver)) {
        has_come = true;
    }
    return has_come;
}

void nbp_cuda_first_use_abandon(void) {
    has_come = false;
}
