/* The part of libtorch's C++ interface that reports ops, as C sees it under the Itanium ABI.
 *
 * It follows ATen/record_function.h and ATen/SequenceNumber.h. Any thread, no GIL. */
#ifndef NBP_TRACER_LAYERS_TORCH_API_H
#define NBP_TRACER_LAYERS_TORCH_API_H

#include "base/error.h"

#include <stdint.h>

/* at::RecordScope */
enum {
    NBP_TORCH_OPS = 0,
    NBP_TORCH_BACKWARD_NODES = 1,
    NBP_TORCH_ANNOTATIONS = 7,
    NBP_TORCH_SCOPES = 10,
};

/* at::RecordFunctionCallback. Both functions get an at::RecordFunction. */
typedef struct {
    void (*start)(void); /* made by NBP_TORCH_START */
    void (*end)(const void *record, void *context);
    double sampling_probability;
    bool scopes[NBP_TORCH_SCOPES];
    bool needs_inputs, needs_outputs, needs_ids;
} nbp_torch_callback;

typedef struct {
    uint64_t (*add_callback)(nbp_torch_callback callback);
    uint64_t (*add_thread_callback)(nbp_torch_callback callback);
    void (*remove_callback)(uint64_t handle);
    const char *(*name_of)(const void *record);
    bool (*is_async)(const void *record);
    uint64_t (*thread_number)(void);
    uint64_t (*next_node_number)(void); /* of the calling thread's next autograd node */
    const void *undefined_tensor;
} nbp_torch_api;

/* Finds them in the libtorch that the process has loaded. */
bool nbp_torch_api_find(nbp_torch_api *api, nbp_error *error);

/* Defines `name`, a start callback that calls `void handler(const void *record)`. It has to return
 * an empty std::unique_ptr, which C++ does through a hidden pointer. */
#if defined(__x86_64__)
#define NBP_TORCH_START(name, handler)                                                             \
    static void **name(void **result, const void *record) {                                        \
        *result = NULL;                                                                            \
        handler(record);                                                                           \
        return result;                                                                             \
    }
#elif defined(__aarch64__) /* the pointer is in x8, which C cannot name */
#define NBP_TORCH_START(name, handler)                                                             \
    __attribute__((visibility("hidden"))) void name(void), name##_body(const void *record);        \
    __attribute__((used)) void name##_body(const void *record) {                                   \
        handler(record);                                                                           \
    }                                                                                              \
    __asm__(".pushsection .text; .p2align 2; .globl " #name "; .hidden " #name "; " #name          \
            ": hint 34; str xzr, [x8]; b " #name "_body; .popsection");
#else
#define NBP_TORCH_START(name, handler)                                                             \
    static void name(const void *record) {                                                         \
        handler(record); /* never registered: nbp_torch_api_find fails here */                     \
    }
#endif

#endif
