/* Finds and opens the CUDA driver and CUPTI. Once opened, they stay: CUPTI keeps our callbacks.
 *
 * One thread at a time; no GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_LOADER_H
#define NBP_TRACER_DEVICE_CUDA_LOADER_H

#include "base/error.h"
#include "tracer/device/cuda/api.h"
#include "tracer/device/cuda/cuda.h"

/* The driver, if the process has loaded it; otherwise NULL. */
const nbp_cuda_driver *nbp_cuda_loaded_driver(void);
const nbp_cuda_driver *nbp_cuda_load_driver(nbp_error *error);

/* Opens the libcupti at `path`. With NULL: the process's own, else the one that belongs to its CUDA
 * runtime, else one that `driver` can serve. It never adds a second libcupti to the process. */
const nbp_cupti *nbp_cupti_load(const char *path, const nbp_cuda_driver *driver,
                                const nbp_cuda_python *python, nbp_error *error);

/* Whether `path` can be opened as the process's libcupti. Calls none of it, so needs no driver. */
bool nbp_cupti_check_path(const char *path, nbp_error *error);

/* The file of the libcupti that was opened. */
const char *nbp_cupti_path(void);

/* A C++ name as its source spells it, for the caller to free; NULL for any other name. Any thread,
 * once CUPTI is loaded. */
char *nbp_cuda_demangle(const char *name);

#endif
