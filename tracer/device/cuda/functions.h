/* Which CUDA functions launch work or wait for it, told by their names, so that those of a later
 * release are covered too. No lock and no GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_FUNCTIONS_H
#define NBP_TRACER_DEVICE_CUDA_FUNCTIONS_H

/* A function can have several of these bits; 0 is one that we ignore. */
enum {
    NBP_CUDA_LAUNCHES = 1,
    NBP_CUDA_BLOCKS = 2,
    NBP_CUDA_IS_GRAPH = 4,
    NBP_CUDA_BEGINS_CAPTURE = 8,
    NBP_CUDA_ENDS_CAPTURE = 16,
    NBP_CUDA_CALLS_HOST = 32, /* has the device call a function of the program */
};

/* `name` is as cuptiGetCallbackName gives it, such as "cudaMemcpyAsync_ptsz_v7000". */
unsigned nbp_cuda_role_of(const char *name);

#endif
