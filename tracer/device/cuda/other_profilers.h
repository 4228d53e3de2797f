/* Shares CUPTI with another profiler that starts during our recording, such as torch's Kineto.
 *
 * Its calls are hooked whether it imports CUPTI's functions or, as XLA and Proton do, gets them
 * from dlsym. Under V2 it runs beside us. Under V1, CUPTI serves one client, and we make way.
 * Kineto replaces its callbacks before it enables any records, so those registrations are held back
 * until we have made way or stopped. It enables some even for a profile of the CPU alone. One
 * thread at a time; no GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_OTHER_PROFILERS_H
#define NBP_TRACER_DEVICE_CUDA_OTHER_PROFILERS_H

#include "tracer/device/cuda/api.h"
#include "tracer/device/cuda/clients.h"

/* Watches the libraries loaded by now. `make_way` ends our collection, if any. It runs on the
 * other profiler's thread, at any later time. */
void nbp_other_profilers_watch(const nbp_cupti *cupti, nbp_cupti_clients clients,
                               void (*make_way)(void));
void nbp_other_profilers_unwatch(void);

/* The hook to hand out for `function`, or NULL. Any thread. */
void *nbp_other_profilers_hook(void *function);

/* From any thread: starts holding registrations back, or makes them and lets later ones through. */
void nbp_other_profilers_hold(void);
void nbp_other_profilers_admit(void);

#endif
