/* Which other clients of CUPTI the process has loaded. One thread at a time; no GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_CLIENTS_H
#define NBP_TRACER_DEVICE_CUDA_CLIENTS_H

#include "tracer/device/cuda/cuda.h"
#include "tracer/hooks/libraries.h"

typedef struct {
    bool has_kineto, has_others;
    const char *v1_user, *v2_user; /* a profiler that needs that interface of CUPTI, or NULL */
} nbp_cupti_clients;

nbp_cupti_clients nbp_cupti_find_clients(const nbp_cuda_python *python);

/* Whether the library is known to get CUPTI's functions from dlsym, and keep them in variables. */
bool nbp_cupti_is_looked_up_by(const nbp_library *library);

#endif
