/* Looks for a libcupti on disk. One thread at a time; no GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_SEARCH_H
#define NBP_TRACER_DEVICE_CUDA_SEARCH_H

#include "base/text.h"

/* Opens the first libcupti of CUDA `major` that it finds, or returns NULL. `runtime_path` is the
 * process's libcudart, or "". `python_folders` are those of sys.path, each ending with a NUL. */
void *nbp_cupti_search(int major, const char *runtime_path, const nbp_text *python_folders);

#endif
