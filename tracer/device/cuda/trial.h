/* Tries a libcupti in a child process. One thread at a time; no GIL.
 *
 * Every function of CUPTI 13.2 overflows the stack if the driver lacks something that it needs, and
 * part of that is private, so it cannot be checked beforehand. The child is a new process rather
 * than a fork, since the driver does not work after a fork. */
#ifndef NBP_TRACER_DEVICE_CUDA_TRIAL_H
#define NBP_TRACER_DEVICE_CUDA_TRIAL_H

#include "base/error.h"

/* Whether the library at `cupti_path` starts with the driver at `driver_path`. `python` is the
 * interpreter that runs the trial. */
bool nbp_cupti_try_in_child(const char *python, const char *driver_path, const char *cupti_path,
                            nbp_error *error);

#endif
