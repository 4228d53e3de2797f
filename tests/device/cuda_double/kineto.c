/* The double of libtorch_cpu: uses CUPTI in the order that Kineto's source does. */
#include "gpu.h"

#include <stdlib.h>

/* torch counts these as the CPU's activities, so even a profile of the CPU alone has them. */
static const CUpti_ActivityKind cpu_kinds[] = {CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                                               CUPTI_ACTIVITY_KIND_RUNTIME,
                                               CUPTI_ACTIVITY_KIND_DRIVER};
static int kernel_count;

static void ignore(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    (void)user, (void)domain, (void)id, (void)data;
}

static uint64_t read_ticks(void) {
    return KINETO_TICKS_PER_NS * (uint64_t)gpu_now_ns();
}

static void request(uint8_t **buffer, size_t *size_bytes, size_t *max_records) {
    *buffer = malloc(*size_bytes = 1 << 16);
    *max_records = 0;
}

static void complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size_bytes,
                     size_t valid_bytes) {
    (void)context, (void)stream, (void)size_bytes;
    for (CUpti_Activity *record = NULL;
         cuptiActivityGetNextRecord(buffer, valid_bytes, &record) == CUPTI_SUCCESS;) {
        kernel_count += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    }
    free(buffer);
}

/* Until 2026, Kineto did this at its first use, and never let go. */
int kineto_subscribe(void) {
    CUpti_SubscriberHandle handle;
    return cuptiSubscribe(&handle, ignore, NULL);
}

void kineto_tear_down(void) {
    cuptiFinalize();
}

static void set_kinds(CUptiResult (*set)(CUpti_ActivityKind), int with_gpu) {
    if (with_gpu) {
        set(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    }
    for (size_t at = 0; at < sizeof cpu_kinds / sizeof *cpu_kinds; at++) {
        set(cpu_kinds[at]);
    }
}

void kineto_start(int with_gpu) {
    kernel_count = 0;
    cuptiActivityRegisterTimestampCallback(read_ticks);
    cuptiActivityRegisterCallbacks(request, complete);
    set_kinds(cuptiActivityEnable, with_gpu);
}

/* Returns how many kernels it saw. */
int kineto_stop(int with_gpu) {
    set_kinds(cuptiActivityDisable, with_gpu);
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &(size_t){1},
                              &(uint8_t){0});
    return kernel_count;
}
