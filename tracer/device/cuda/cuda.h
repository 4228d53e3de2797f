/* What the CUDA back end cannot find out from C.
 *
 * Set once, before any recording. Called on the thread that starts one, with or without the GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_CUDA_H
#define NBP_TRACER_DEVICE_CUDA_CUDA_H

#include "base/text.h"

typedef struct {
    nbp_text program;       /* sys.executable */
    nbp_text folders;       /* those of sys.path, each ending with a NUL */
    bool has_torch_monitor; /* torch's second profiler, which needs CUPTI's V2 interface */
} nbp_cuda_python;

/* Fills a zeroed `python`. Asked as a recording starts; may be NULL. */
extern void (*nbp_cuda_describe_python)(nbp_cuda_python *python);

/* Asked as a recording starts, if the driver is loaded; may be NULL. CUPTI itself cannot say
 * whether it has a client, since Kineto may subscribe while idle, or record without subscribing. */
extern bool (*nbp_cuda_is_torch_profiler_on)(void);

#endif
