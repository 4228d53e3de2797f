/* Where the loaded libtorch keeps what we read of an op's record, its arguments and its tensors.
 *
 * These members have only inline accessors, and they move between releases. So they are found by
 * watching calls whose arguments are known, and nothing is read of a torch that fails that test.
 * No GIL. */
#ifndef NBP_TRACER_LAYERS_TORCH_LAYOUT_H
#define NBP_TRACER_LAYERS_TORCH_LAYOUT_H

#include "tracer/layers/torch/api.h"

#include <stddef.h>

/* In the order of the sample's arguments. */
enum {
    NBP_VALUE_INTEGER,
    NBP_VALUE_TENSOR,
    NBP_VALUE_NONE,
    NBP_VALUE_BOOL,
    NBP_VALUE_FLOAT,
    NBP_VALUE_COMPLEX,
    NBP_VALUE_STRING,
    NBP_VALUE_DEVICE,
    NBP_VALUE_LIST,
    NBP_VALUE_TUPLE,
    NBP_VALUE_KINDS
};

typedef struct {
    nbp_torch_api api;
    size_t inputs_offset, forward_thread_offset; /* in an at::RecordFunction */
    size_t sizes_offset;                         /* in a c10::TensorImpl */
    uint32_t tags[NBP_VALUE_KINDS];              /* of a c10::IValue */
    uint64_t (*load)(uintptr_t address);         /* while on trial, one that cannot crash */
} nbp_torch_layout;

static inline uint64_t nbp_torch_load(const nbp_torch_layout *layout, uintptr_t address) {
    return layout->load ? layout->load(address) : *(const uint64_t *)address;
}

/* 0 unless the record is of an autograd node. */
static inline uint64_t nbp_torch_forward_thread(const nbp_torch_layout *layout,
                                                const void *record) {
    return nbp_torch_load(layout, (uintptr_t)record + layout->forward_thread_offset);
}

/* Negative for a node that no forward op made, such as AccumulateGrad. */
static inline int64_t nbp_torch_node_number(const nbp_torch_layout *layout, const void *record) {
    return (int64_t)nbp_torch_load(layout,
                                   (uintptr_t)record + layout->inputs_offset - sizeof(int64_t));
}

/* `show_samples` makes the calls of `_show_samples` in _layers.py on this thread: an annotation
 * with one argument of each kind, then the thread's newest autograd node. One thread at a time. */
bool nbp_torch_layout_learn(nbp_torch_layout *layout, void (*show_samples)(void *context),
                            void *context, nbp_error *error);

#endif
