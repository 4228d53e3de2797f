/* Notices when the program initialises CUDA, so that CUPTI is attached only then.
 *
 * A loaded driver says little: importing torch loads it. But no work can be launched before cuInit,
 * and a program gets that function as an import, from dlsym or from cuGetProcAddress. A launch
 * itself cannot be waited for, since CUDA's libraries keep pointers to the driver from their first
 * call.
 *
 * Watch and unwatch from one thread at a time; the rest from any. No GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_FIRST_USE_H
#define NBP_TRACER_DEVICE_CUDA_FIRST_USE_H

#include "tracer/device/cuda/api.h"

/* Hooks the imports of the libraries loaded by now. When cuInit has succeeded, and before it
 * returns, the load watch is given notice. */
void nbp_cuda_first_use_watch(void);
void nbp_cuda_first_use_unwatch(void);

/* The hook for the driver's `function` of that name, or NULL. */
void *nbp_cuda_first_use_hook(const char *name, void *function);

/* Whether a hook has seen cuInit succeed, or else `driver`, which may be NULL, says that it has.
 * From then on, no hooks are handed out. */
bool nbp_cuda_first_use_has_come(const nbp_cuda_driver *driver);

/* In a forked child, where the parent's CUDA is of no use. */
void nbp_cuda_first_use_abandon(void);

#endif
