/* Reads CUPTI's buffers of activity records into the ledger. */
#include "tracer/device/cuda/loader.h"
#include "tracer/device/cuda/recording.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BUFFER_BYTES = 1 << 20,
    FULL_BUFFER_RECORDS = 1 << 15
};

static nbp_cuda_recording *const recording = &nbp_cuda_current;

/* CUPTI may also hand us a buffer that Kineto gave it, or one of ours after the recording. */
typedef struct {
    uint8_t *bytes;
    uint64_t recording_id;
} lent_buffer;
static NBP_ARRAY(lent_buffer) lent;

/* Never refuses by choice: before CUDA 12.9 that can crash CUPTI. */
void nbp_cuda_on_buffer_request(uint8_t **buffer, size_t *size_bytes, size_t *max_records) {
    *buffer = calloc(1, BUFFER_BYTES);
    *size_bytes = *buffer ? BUFFER_BYTES : 0;
    pthread_mutex_lock(&nbp_cuda_lock);
    lent_buffer *row = nbp_array_push(&lent);
    if (row) {
        *row = (lent_buffer){*buffer, recording->id};
    }
    /* A buffer must come back before its calls are forgotten. 0 fills it. */
    size_t safe_count = recording->origins.limit / 4 + 1;
    *max_records = recording->id && safe_count < FULL_BUFFER_RECORDS ? safe_count : 0;
    pthread_mutex_unlock(&nbp_cuda_lock);
}

static lent_buffer take_back(const uint8_t *bytes) {
    lent_buffer found = {0};
    pthread_mutex_lock(&nbp_cuda_lock);
    for (size_t at = 0; at < lent.count && !found.bytes; at++) {
        if (lent.items[at].bytes == bytes) {
            found = lent.items[at];
            lent.items[at] = lent.items[--lent.count];
        }
    }
    pthread_mutex_unlock(&nbp_cuda_lock);
    return found;
}

static const char *kernel_name(const char *mangled) {
    const char *kept = nbp_ledger_keep(recording->ledger, mangled ? mangled : "kernel");
    const char *name = (const char *)(uintptr_t)nbp_map_get(&recording->demangled, (uintptr_t)kept);
    if (!name) {
        char *demangled = nbp_cuda_demangle(kept);
        name = demangled ? nbp_ledger_keep(recording->ledger, demangled) : kept;
        free(demangled);
        nbp_map_put(&recording->demangled, (uintptr_t)kept, (uintptr_t)name);
    }
    return name;
}

/* The driver may not be called from here, so the device's model is added at the end. */
static nbp_ledger_device *find_device(uint32_t ordinal) {
    nbp_ledger_device *device = nbp_ledger_find_device(recording->ledger, ordinal);
    if (!device) {
        char name[32];
        snprintf(name, sizeof name, "cuda:%" PRIu32, ordinal);
        if ((device = nbp_ledger_add_device(recording->ledger, ordinal, name))) {
            nbp_ledger_align(device, 0, recording->clock_offset_ns);
        }
    }
    return device;
}

static nbp_cuda_record read_kernel(const nbp_cupti_kernel *kernel) {
    return (nbp_cuda_record){.span = {.name = kernel_name(kernel->name),
                                      .kind = NBP_WORK_KERNEL,
                                      .device = find_device(kernel->device),
                                      .queue = kernel->stream,
                                      .start_ns = (int64_t)kernel->start,
                                      .end_ns = (int64_t)kernel->end},
                             .correlation = kernel->correlation};
}

static nbp_cuda_record read_transfer(const nbp_cupti_transfer *transfer) {
#define COPY_NAME(kind, name) name,
    static const char *const copy_names[] = {NBP_CUPTI_COPY_KINDS(COPY_NAME)};
    bool is_fill = transfer->kind == NBP_CUPTI_ACTIVITY_KIND_MEMSET;
    bool is_peer = transfer->kind == NBP_CUPTI_ACTIVITY_KIND_MEMCPY2;
    size_t copy_kind = transfer->copy_kind < NBP_COUNT(copy_names) ? transfer->copy_kind : 0;
    return (nbp_cuda_record){
        .span = {.name = is_fill ? "fill" : copy_names[copy_kind],
                 .kind = is_fill ? NBP_WORK_FILL : NBP_WORK_COPY,
                 .device = find_device(transfer->device),
                 .queue = transfer->stream,
                 .start_ns = (int64_t)transfer->start,
                 .end_ns = (int64_t)transfer->end},
        .correlation = is_peer ? transfer->peer_correlation : transfer->correlation,
        /* Even an "Async" copy to pageable memory returns only when it is done: torch's .item(). */
        .blocked_its_call =
            !is_fill && transfer->destination_kind == NBP_CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE};
}

static bool claim(nbp_cuda_record *record) {
    nbp_cuda_origin *origin = nbp_cuda_origins_find(&recording->origins, record->correlation);
    if (origin) {
        record->span.launch = origin->launch;
        nbp_ledger_add_span(recording->ledger, &record->span);
        origin->blocks |= record->blocked_its_call;
        nbp_cuda_count_wait(origin);
    }
    return origin;
}

static void give_up(const nbp_cuda_record *record) {
    if (recording->origins.has_forgotten) {
        nbp_ledger_drop(recording->ledger, 1);
    } else {
        recording->strays++;
        recording->stray_ns += record->span.end_ns - record->span.start_ns;
    }
}

void nbp_cuda_claim_records(bool is_last) {
    size_t kept = 0;
    for (size_t at = 0; at < recording->unclaimed.count; at++) {
        nbp_cuda_record *record = &recording->unclaimed.items[at];
        if (claim(record)) {
            continue;
        }
        if (is_last) {
            give_up(record);
        } else {
            recording->unclaimed.items[kept++] = *record;
        }
    }
    recording->unclaimed.count = kept;
}

static void add_work(nbp_cuda_record record) {
    if (!record.span.start_ns || record.span.end_ns < record.span.start_ns) {
        recording->untimed++;
    } else if (!claim(&record)) {
        bool can_wait =
            !recording->has_callbacks && recording->unclaimed.count < recording->origins.limit;
        nbp_cuda_record *slot = can_wait ? nbp_array_push(&recording->unclaimed) : NULL;
        if (slot) {
            *slot = record;
        } else {
            give_up(&record);
        }
    }
}

static void add_record(const void *record) {
    switch (*(const uint32_t *)record) {
    case NBP_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        add_work(read_kernel(record));
        break;
    case NBP_CUPTI_ACTIVITY_KIND_MEMCPY:
    case NBP_CUPTI_ACTIVITY_KIND_MEMCPY2:
    case NBP_CUPTI_ACTIVITY_KIND_MEMSET:
        add_work(read_transfer(record));
        break;
    case NBP_CUPTI_ACTIVITY_KIND_DRIVER:
    case NBP_CUPTI_ACTIVITY_KIND_RUNTIME:
        nbp_cuda_add_call_record(record);
        break;
    default:
        break;
    }
}

void nbp_cuda_on_buffer_complete(void *context, uint32_t stream, uint8_t *buffer, size_t size_bytes,
                                 size_t valid_bytes) {
    (void)context, (void)stream, (void)size_bytes;
    lent_buffer ours = take_back(buffer);
    void *record = NULL;
    for (bool has_more = ours.recording_id; has_more;) {
        int status = valid_bytes
                         ? nbp_cuda_cupti->cuptiActivityGetNextRecord(buffer, valid_bytes, &record)
                         : NBP_CUPTI_ERROR_MAX_LIMIT_REACHED;
        has_more = status == NBP_CUPTI_SUCCESS;
        pthread_mutex_lock(&nbp_cuda_lock);
        if (recording->id == ours.recording_id && has_more) {
            add_record(record);
        } else if (recording->id == ours.recording_id) {
            /* Nothing can be read beyond an incomplete record. */
            recording->cut_buffers += status != NBP_CUPTI_ERROR_MAX_LIMIT_REACHED;
            nbp_cuda_claim_records(false);
        }
        pthread_mutex_unlock(&nbp_cuda_lock);
    }
    free(ours.bytes);
}
