/* CUPTI's releases and their known faults, from NVIDIA's release notes. Any thread, no GIL. */
#ifndef NBP_TRACER_DEVICE_CUDA_RELEASES_H
#define NBP_TRACER_DEVICE_CUDA_RELEASES_H

#include "base/text.h"

#include <stdint.h>

/* As cuptiGetVersion gives them. It counted up in CUDA 12, and gives 130101 for 13.1 Update 1. */
enum {
    NBP_CUPTI_12_0 = 18,
    NBP_CUPTI_14_0 = 140000
};

typedef enum {
    NBP_CUPTI_HIDES_STALLS,
    NBP_CUPTI_MISNUMBERS_GRAPHS,
    NBP_CUPTI_LOSES_TIMES,
    NBP_CUPTI_DEADLOCKS_ON_DISABLE,
    NBP_CUPTI_CRASHES_ALONE,
} nbp_cupti_fault;

bool nbp_cupti_has_fault(uint32_t version, nbp_cupti_fault fault);

/* Appends a name such as "CUPTI 13.0 Update 1". */
void nbp_cupti_name_release(uint32_t version, nbp_text *name);

/* Appends a sentence for each of the release's faults, each after a full stop. */
void nbp_cupti_describe_faults(uint32_t version, nbp_text *text);

#endif
