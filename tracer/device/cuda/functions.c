#include "tracer/device/cuda/functions.h"

#include "base/array.h"

#include <string.h>

/* The first row whose words are both in the name decides. */
static const struct {
    const char *word, *other_word;
    unsigned role;
} rules[] = {
    {"GraphLaunch", "", NBP_CUDA_LAUNCHES | NBP_CUDA_IS_GRAPH},
    {"StreamBegin", "apture", NBP_CUDA_BEGINS_CAPTURE},
    {"StreamEndCapture", "", NBP_CUDA_ENDS_CAPTURE},
    {"Graph", "", 0},
    {"HostFunc", "", NBP_CUDA_CALLS_HOST},
    {"StreamAddCallback", "", NBP_CUDA_CALLS_HOST},
    {"Launch", "", NBP_CUDA_LAUNCHES},
    {"Memset", "", NBP_CUDA_LAUNCHES},
    {"Memcpy", "Async", NBP_CUDA_LAUNCHES},
    /* These return before the copy is done. */
    {"MemcpyDtoD", "", NBP_CUDA_LAUNCHES},
    {"Memcpy", "Peer", NBP_CUDA_LAUNCHES},
    {"Memcpy", "", NBP_CUDA_LAUNCHES | NBP_CUDA_BLOCKS},
    {"Synchronize", "", NBP_CUDA_BLOCKS},
};

unsigned nbp_cuda_role_of(const char *name) {
    for (size_t at = 0; at < NBP_COUNT(rules); at++) {
        if (strstr(name, rules[at].word) && strstr(name, rules[at].other_word)) {
            return rules[at].role;
        }
    }
    return 0;
}
