/* What we ask of the CUDA driver itself. Any thread outside CUPTI's callbacks; no GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_DRIVER_H
#define NBP_TRACER_DEVICE_CUDA_DRIVER_H

#include "base/error.h"
#include "base/text.h"
#include "tracer/device/cuda/api.h"

/* 0 until the program has initialised CUDA, which this does not do. */
int nbp_cuda_device_count(const nbp_cuda_driver *driver);

/* The newest CUDA that the driver serves, such as 12040 for 12.4; 0 if it does not say. */
int nbp_cuda_driver_version(const nbp_cuda_driver *driver);

/* Appends a name such as "NVIDIA H100 (cuda:0)". */
void nbp_cuda_device_name(const nbp_cuda_driver *driver, int ordinal, nbp_text *name);

/* Initialises CUDA and names the devices. */
bool nbp_cuda_describe_devices(const nbp_cuda_driver *driver, nbp_text *found, nbp_error *error);

/* Both wait for all work and create no context. They return false if the user interrupted them,
 * which leaves a thread waiting in the driver. A failure only fills `error`. */
bool nbp_cuda_await_context(const nbp_cuda_driver *driver, void *context, nbp_error *error);
bool nbp_cuda_await_primary_contexts(const nbp_cuda_driver *driver, nbp_error *error);

#endif
