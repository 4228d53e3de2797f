/* What the CUDA back end cannot find out from C.
 *
 * Set once, before any recording. Called on the thread that starts one, with or without the GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_CUDA_H
#define NBP_TRACER_DEVICE_CUDA_CUDA_H

#include <stdbool.h>

/* Asked as a recording starts, if the driver is loaded; may be NULL. CUPTI itself cannot say
 * whether it has a client, since Kineto may subscribe while idle, or record without subscribing. */
extern bool (*nbp_cuda_is_torch_profiler_on)(void);

#endif
