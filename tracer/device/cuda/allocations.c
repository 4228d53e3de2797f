#include "tracer/device/cuda/allocations.h"

#include "tracer/device/cuda/recording.h"
#include "tracer/memory/tracker.h"

#include <string.h>

typedef enum {
    OTHER,
    ALLOCATES,
    ALLOCATES_ROWS,
    FREES,
} effect;

static const struct {
    const char *name;
    effect effect;
} functions[] = {
    {"cuMemAlloc_v2", ALLOCATES},
    {"cuMemAllocManaged", ALLOCATES},
    {"cuMemAllocAsync", ALLOCATES},
    {"cuMemAllocAsync_ptsz", ALLOCATES},
    {"cuMemAllocFromPoolAsync", ALLOCATES},
    {"cuMemAllocFromPoolAsync_ptsz", ALLOCATES},
    {"cuMemAllocPitch_v2", ALLOCATES_ROWS},
    {"cuMemFree_v2", FREES},
    {"cuMemFreeAsync", FREES},
    {"cuMemFreeAsync_ptsz", FREES},
};

static uint8_t effects[NBP_CUDA_MAX_FUNCTIONS];

void nbp_cuda_allocations_learn(uint32_t function, const char *name) {
    for (size_t at = 0; at < NBP_COUNT(functions); at++) {
        if (strcmp(name, functions[at].name) == 0) {
            effects[function] = (uint8_t)functions[at].effect;
        }
    }
}

bool nbp_cuda_is_allocation(uint32_t domain, uint32_t function) {
    return domain == NBP_CUPTI_CB_DOMAIN_DRIVER_API && function < NBP_CUDA_MAX_FUNCTIONS &&
           effects[function];
}

/* A block leaves the books as the call begins, since another thread may get its address next. */
void nbp_cuda_on_allocation(uint32_t function, const nbp_cupti_callback_data *call) {
    bool is_entry = call->site == NBP_CUPTI_API_ENTER, is_done = !is_entry && !*call->status;
    if (effects[function] == FREES && is_entry) {
        nbp_untrack_on_device(*(const uint64_t *)call->arguments);
    } else if (effects[function] == ALLOCATES && is_done) {
        const nbp_cuda_allocation *asked = call->arguments;
        nbp_track_on_device(*asked->address, asked->size_bytes);
    } else if (effects[function] == ALLOCATES_ROWS && is_done) {
        const nbp_cuda_row_allocation *asked = call->arguments;
        nbp_track_on_device(*asked->address, *asked->pitch_bytes * asked->rows);
    }
}
