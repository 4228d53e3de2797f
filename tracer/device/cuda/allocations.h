/* Tells --memory of the driver's allocations, through CUPTI's callbacks. The runtime's own
 * functions call these. No GIL. Follows the parameter structs of generated_cuda_meta.h. */
#ifndef NBP_TRACER_DEVICE_CUDA_ALLOCATIONS_H
#define NBP_TRACER_DEVICE_CUDA_ALLOCATIONS_H

#include "tracer/device/cuda/api.h"

#include <stdbool.h>

/* Learns whether the driver's `function`, which CUPTI calls `name`, allocates or frees. */
void nbp_cuda_allocations_learn(uint32_t function, const char *name);
bool nbp_cuda_is_allocation(uint32_t domain, uint32_t function);

/* On the calling thread, without a lock. */
void nbp_cuda_on_allocation(uint32_t function, const nbp_cupti_callback_data *call);

#endif
